"""The mixture engine: all that is done with a mixture, written once over `model.Model`."""
