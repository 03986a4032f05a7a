"""Formulas. formulaic parses them and codes their terms, but is given nothing to evaluate.

It would pass a factor such as ``log(x)`` to Python's ``eval``. Here `_value` walks the factor's
syntax tree, and knows only columns, numbers, arithmetic and `FUNCTIONS`. So a formula from a model
file or a run record cannot run code.
"""

import ast
import keyword
import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from formulaic import SimpleFormula
from formulaic.errors import FormulaicError
from formulaic.parser import DefaultFormulaParser
from formulaic.parser.types import Factor, Term

from mixreg import InputError
from mixreg.arrays import Bools, Floats
from mixreg.data import variables
from mixreg.data.inputs import LARGEST_VALUE, describe_row
from mixreg.limits import require_memory
from mixreg.words import listed

INTERCEPT = "Intercept"
MOST_TERMS = 2000
_IN_NUMPY = ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs", "sin", "cos")
FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    "I": np.positive,
    **{name: getattr(np, name) for name in _IN_NUMPY},
}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}
_QUOTED = re.compile(r"(`[^`]*`)")
_MARK = "\u200b"
_NAME = re.compile(r"`([^`]*)`|(?<![\w.])([^\W\d][\w.]*)")

Levels: TypeAlias = dict[str, list[Any]]
"""The categories of each factor that has them, the reference first."""


@dataclass(frozen=True)
class Expression:
    """A column, or arithmetic on columns. A name in ``tree`` is _ and its place in ``names``."""

    text: str
    tree: ast.expr
    names: tuple[str, ...]

    def arguments(self, *functions: str) -> list["Expression"]:
        """Those of a call to one of ``functions``; none if it is anything else."""
        match self.tree:
            case ast.Call(ast.Name(name), given, []) if self._name(name) in functions:
                return [Expression(self.text, each, self.names) for each in given]
        return []

    @property
    def columns(self) -> list[str]:
        nodes = list(ast.walk(self.tree))
        called = [node.func for node in nodes if isinstance(node, ast.Call)]
        return [self._name(n.id) for n in nodes if isinstance(n, ast.Name) and n not in called]

    @property
    def uncoded(self) -> "Expression":
        """The x of ``C(x)``, or else the expression itself."""
        inner = self.arguments("C", "factor")
        return inner[0] if len(inner) == 1 else self

    def cells(self, table: pd.DataFrame) -> pd.Series:
        """A bare column as it is, or else `numbers`."""
        if isinstance(self.tree, ast.Name):
            return table[self._name(self.tree.id)]
        return pd.Series(self.numbers(table), table.index, name=self.text)

    def numbers(self, table: pd.DataFrame) -> Floats:
        """NaN where a column has a gap."""
        given = {name: variables.measurements(table[name]) for name in self.columns}
        if isinstance(self.tree, ast.Name):
            return given[self._name(self.tree.id)]
        with np.errstate(all="ignore"):
            values = self._value(self.tree, given) + np.zeros(len(table))
        gaps = np.isnan(sum(given.values(), np.zeros(len(table))))
        if (wrong := ~gaps & ~(np.abs(values) < LARGEST_VALUE)).any():
            raise InputError(
                f"{self.text} is {values[wrong][0]} in "
                f"{describe_row(table.index, int(wrong.argmax()))}. Correct the row, or the term."
            )
        return np.where(gaps, np.nan, values)

    def _name(self, alias: str) -> str:
        return self.names[int(alias[1:])]

    def _value(self, node: ast.expr, columns: dict[str, Floats]) -> Any:
        match node:
            case ast.Name(name):
                return columns[self._name(name)]
            case ast.Constant(int() | float() as number) if number < LARGEST_VALUE:
                return float(number)
            case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
                return _OPERATORS[type(sign)](self._value(operand, columns))
            case ast.BinOp(a, sign, b) | ast.Compare(a, [sign], [b]) if type(sign) in _OPERATORS:
                return 1.0 * _OPERATORS[type(sign)](*(self._value(n, columns) for n in (a, b)))
            case ast.Call(ast.Name(name), [argument], []):
                if function := FUNCTIONS.get(self._name(name).removeprefix("np.")):
                    return function(self._value(argument, columns))
        raise _unknown(self.text)


@dataclass(frozen=True)
class Formula:
    """The parts of ``response ~ terms + offset(...)``. The intercept is the term of no factors."""

    response: tuple[Expression, ...]
    terms: tuple[tuple[str, ...], ...]
    factors: dict[str, Expression]
    offsets: tuple[Expression, ...]

    @property
    def predictors(self) -> list[str]:
        """The columns on the right."""
        return columns_of([*self.factors.values(), *self.offsets])

    def levels(self, table: pd.DataFrame, rows: Bools, categorical: Iterable[Any]) -> Levels:
        """Text, truth values, ``C(column)`` and the ``categorical`` columns have categories."""
        levels = {}
        for text, factor in self.factors.items():
            cells = factor.uncoded.cells(table)
            if (
                factor.uncoded is not factor
                or text in categorical
                or not variables.holds_numbers(cells)
            ):
                levels[text] = variables.find_categories(cells, rows)
                if len(levels[text]) < 2:
                    raise InputError(f"{text!r} has one value in all rows used. Leave it out.")
        return levels

    def matrix(
        self, table: pd.DataFrame, levels: Levels, strict: bool
    ) -> tuple[Floats, dict[str, tuple[str, ...]]]:
        """Rows x coefficients, with NaN in a row that has a gap; and each coefficient's term."""
        width = sum(math.prod(len(levels.get(f, "1")) for f in term) for term in self.terms)
        _require_few(width)
        require_memory(40 * width * len(table), "The matrix of terms", "Use fewer terms.")
        values: dict[str, Any] = {}
        gaps = np.zeros(len(table), bool)
        for text, factor in self.factors.items():
            if text in levels:
                cells = factor.uncoded.cells(table)
                codes = variables.category_codes(cells, levels[text], strict)
                gaps |= codes < 0
                names = pd.Index(map(str, levels[text]))
                values[text] = pd.Categorical.from_codes(np.maximum(codes, 0), names)
            else:
                values[text] = factor.numbers(table)
                gaps |= np.isnan(values[text])
        terms = [
            Term(
                [Factor(f, eval_method="lookup") for f in term]
                or [Factor("1", eval_method="literal")]
            )
            for term in self.terms
        ]
        data = pd.DataFrame(values, pd.RangeIndex(len(table)), copy=False)
        coded = SimpleFormula(terms).get_model_matrix(data, output="numpy", na_action="ignore")
        spec: Any = coded.model_spec
        owners = {
            spec.column_names[place]: own
            for own, term in zip(self.terms, terms, strict=True)
            for place in spec.term_indices[term]
        }
        matrix = np.array(coded, np.float64)
        matrix[gaps] = np.nan
        return matrix, owners


@lru_cache(maxsize=32)
def parse(text: str, columns: tuple[str, ...]) -> Formula:
    """A dot stands for the ``columns`` that are not in the response."""
    parts = _QUOTED.split(text)
    # In Python's syntax ^ binds more loosely than +, so it must become ** before any parsing.
    parts[::2] = [part.replace("^", "**") for part in parts[::2]]
    # Given a ~, the parser itself would evaluate parts of what is on its left.
    left, _, right = "".join(parts).rpartition("~")
    if "~" in left or not right.strip():
        raise InputError(f"The formula {text!r} must have the form 'y ~ x + z'.")
    response = [_expression(left.strip())] if left.strip() else []
    response = response and (response[0].arguments("cbind") or response)
    others = [name for name in columns if name not in columns_of(response)]
    terms, offsets = [], []
    factors: dict[str, Expression] = {}
    for term in _terms(right, others):
        own = {f.text: f for f in map(_factor, term.factors if str(term) != "1" else ())}
        if len(own) == 1 and len(inner := next(iter(own.values())).arguments("offset")) == 1:
            offsets += inner
        else:
            terms.append(tuple(own))
            factors |= own
    if not terms or INTERCEPT in factors:
        raise InputError(
            f"The formula {text!r} needs a term or an intercept, and no column named {INTERCEPT}."
        )
    if len(response) == 1 and response[0].text.strip("`") in factors:
        raise InputError(f"The formula {text!r} has its response among the terms. Leave it out.")
    for each in [*response, *offsets, *(factor.uncoded for factor in factors.values())]:
        each.numbers(pd.DataFrame(np.nan, [0], columns_of([each])))  # Refuse the unknown now.
    return Formula(tuple(response), tuple(terms), factors, tuple(offsets))


def columns_of(expressions: Iterable[Expression]) -> list[str]:
    """Each once, in order."""
    return [*dict.fromkeys(name for each in expressions for name in each.columns)]


def quoted(name: str) -> str:
    """A column's name as a formula spells it."""
    return name if re.fullmatch(r"[^\W\d][\w.]*", name) else f"`{name}`"


def _terms(text: str, others: list[str]) -> list[Term]:
    parser = DefaultFormulaParser(feature_flags=set())
    context = {"__formulaic_variables_available__": others}
    # The parser reads log(lambda) as Python, so such a column's name is marked to be no keyword.
    given, text = text.strip(), _NAME.sub(_marked, text)
    try:
        tokens = [str(token) for token in parser.get_tokens(text)]
        if "|" in tokens:
            raise InputError("A formula has no |. Name the column of people in id: fit(id=...).")
        for before, token in pairwise(tokens):
            if token == "**" and before not in (")", "."):
                raise InputError(f"A power of {before} needs I(), as in I({quoted(before)}^2).")
        # The parser expands every product before it can count the terms.
        _require_few(_most_terms(parser.get_ast(text, context=context), len(others)))
        found: Any = parser.get_terms(text, context=context)
    except (FormulaicError, SyntaxError, RecursionError) as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"The formula's terms {given!r} cannot be read: {reason}") from None
    return sorted(found.root, key=lambda term: term.degree)


def _most_terms(node: Any, n_others: int) -> float:
    if not hasattr(node, "operator"):
        return 1
    sizes, sign = [_most_terms(each, n_others) for each in node.args], node.operator.symbol
    if sign == "**":
        power = float(str(node.args[1])) if str(node.args[1]).isdigit() else 1
        return math.inf if power > 10 else float(min(sizes[0], MOST_TERMS + 1) ** power)
    if sign == ".":
        return n_others
    return float((0 if sign == ":" else sum(sizes)) + (0 if sign in "+-" else math.prod(sizes)))


def _require_few(count: float) -> None:
    if count > MOST_TERMS:
        raise InputError(f"The formula expands to over {MOST_TERMS:,} terms. Use fewer.")


def _marked(found: re.Match[str]) -> str:
    name = found[2] or found[1]
    return f"`{name}{_MARK}`" if keyword.iskeyword(name) else found[0]


def _factor(factor: Factor) -> Expression:
    text = re.sub(rf"`?(\w+){_MARK}`?", r"\1", factor.expr)
    if factor.eval_method is Factor.EvalMethod.LOOKUP:
        return Expression(text, ast.Name("_0"), (text,))
    if factor.eval_method is Factor.EvalMethod.LITERAL:
        raise _unknown(text)
    return _expression(text)


def _expression(text: str) -> Expression:
    names: list[str] = []

    def alias(found: re.Match[str]) -> str:
        names.append(found[2] or found[1])
        return f"_{len(names) - 1}"

    try:
        tree = ast.parse(_NAME.sub(alias, text), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise _unknown(text) from None
    nodes = list(ast.walk(tree))
    strange = (isinstance(n, ast.Name) and not re.fullmatch(r"_\d+", n.id) for n in nodes)
    if len(nodes) > 500 or any(strange):
        raise _unknown(text)
    return Expression(text, tree, tuple(names))


def _unknown(text: str) -> InputError:
    return InputError(
        f"A formula cannot compute {text!r}. It knows columns, numbers, arithmetic, comparisons, "
        f"C, offset, cbind, {listed(FUNCTIONS, 20)}. Put anything else in a column of its own, "
        "and a name with spaces between `backticks`."
    )
