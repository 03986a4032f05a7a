import mixreg


def test_contract():
    mixreg.check_plugin("mixreg-waiting")
