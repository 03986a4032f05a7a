"""Every method describes its settings in numpydoc's form, and its examples are true."""

import doctest
import inspect
import re

import pytest

import mixreg
from mixreg.references import resolve


@pytest.mark.parametrize("method", list(mixreg.registry.methods), ids=lambda method: method.name)
def test_the_docstring(method):
    estimator = resolve(method.estimator)
    text = inspect.getdoc(estimator)
    entries = re.findall(r"(?m)^([\w, ]+) : .+\n {4}\S", text.partition("Parameters\n---")[2])
    assert set(inspect.signature(estimator).parameters) <= set(", ".join(entries).split(", "))
    names = {"mixreg": mixreg, method.name: estimator}
    test = doctest.DocTestParser().get_doctest(text, names, method.name, None, 0)
    for example in test.examples:
        example.want = example.want or "..."  # One that shows no output need only run.
    assert not doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test).failed
