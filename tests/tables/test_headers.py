"""The header is told from the data in tables of words too, however many lines it has."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mixreg import InputError, read_table

NAMES = ["smokes", "drinks", "runs", "pet"]


def answers(n=60, seed=0):
    draw = np.random.default_rng(seed)
    table = pd.DataFrame(draw.choice(["yes", "no"], (n, 4)), columns=NAMES)
    return table.assign(pet=draw.choice(["cat", "dog", "fish"], n))


def read(*heading, table=None, **options):
    rows = "" if table is None else table.to_csv(index=False, header=False, lineterminator="\n")
    return read_table(io.StringIO("".join(f"{line}\n" for line in heading) + rows), **options)


QUESTIONS = "Do you smoke?,Do you drink?,Do you run?,Which pet?"
KEYS = ",".join(json.dumps(f"{{key: {name}}}") for name in NAMES)


@given(st.integers(0, 1000), st.integers(30, 200))
def test_a_table_of_words_keeps_its_first_row_with_a_header_or_without(seed, n):
    table = answers(n, seed)
    assert read(table=table).to_numpy().tolist() == table.to_numpy().tolist()
    assert read(",".join(NAMES), table=table).to_dict() == table.to_dict()


@pytest.mark.parametrize("further", [[QUESTIONS], [QUESTIONS, KEYS], ["Reply,Reply,Reply,Reply"]])
@pytest.mark.parametrize("header", [None, 1])
def test_further_header_lines_are_no_respondents(further, header, capsys):
    table = read(",".join(NAMES), *further, table=answers(), header=header)
    assert table.to_dict() == answers().to_dict()
    assert "skipped: line 2" in capsys.readouterr().err


def test_skipping_can_be_turned_off():
    assert len(read(",".join(NAMES), QUESTIONS, table=answers(), skip=[])) == 61


def test_a_first_respondent_with_a_rare_answer_stays():
    assert len(read(",".join(NAMES), "yes,no,maybe,newt", table=answers())) == 61


def test_a_first_line_that_is_half_answers_needs_the_header_option():
    with pytest.raises(InputError, match=r"Line 1 .* --header 1 .* --header 0"):
        read("yes,no,often,newt", table=answers())


def test_falling_numbers_beside_a_word_that_recurs_are_data():
    assert len(read("6.1,3.2,1.7,0.4,a", "5.9,3,1.5,0.2,a", "7,3.1,4.5,1.5,a", "7,3,4,1,a")) == 4


def test_a_header_that_is_repeated_where_files_were_joined():
    lines = answers().to_csv(index=False).splitlines()
    assert read(*lines[:31], lines[0], *lines[31:]).to_dict() == answers().to_dict()


def test_lines_of_types_and_roles():
    rows = ["3\t1\tu", "3.5\t1.5\tu", "7\t6\tv", "7.5\t6.5\tv"]
    table = read("w\th\tsort", "continuous\tcontinuous\tdiscrete", "\t\ttarget", *rows)
    assert table.to_dict("list") == {
        "w": [3, 3.5, 7, 7.5],
        "h": [1, 1.5, 6, 6.5],
        "sort": [*"uuvv"],
    }


def test_a_role_in_a_column_of_numbers_or_of_few_rows():
    assert len(read("w,h,ill", "c,c,d", ",,class", "3,1,0", "4,2,1", "5,3,1", "6,4,0")) == 4
    assert len(read(",".join(NAMES), "d,d,d,d", ",,,class", table=answers(20))) == 20


def test_rs_own_default_names_beside_its_row_names():
    assert read('"","V1","V2"', '"a",1,2', '"b",3,5').to_dict() == {
        "V1": {"a": 1, "b": 3},
        "V2": {"a": 2, "b": 5},
    }


def test_a_named_row_of_gaps_is_no_header_line():
    assert len(read("who,x,y", "Ann,,", "Bo,1,2", "Cy,3,4", "Di,5,7")) == 4


def boxes(options):
    draw = np.random.default_rng(1)
    return pd.DataFrame({word: draw.choice([word, ""], 60) for word in options})


@pytest.mark.parametrize("options", [["Tea", "Milk", "Soda"], [f"Drink {j}" for j in range(20)]])
def test_tick_boxes_are_named_by_their_options_and_blank_is_not_ticked(options):
    given = pd.concat([answers()[NAMES[:2]], boxes(options), answers()["pet"]], axis=1)
    questions = f"smokes,drinks,What do you drink?{',' * len(options)}pet"
    table = read(questions, ",".join(["Reply", "Reply", *options, "Reply"]), table=given)
    assert table.to_dict() == given.replace("", "not ticked").to_dict()


def test_tick_boxes_below_one_line_of_names():
    given = boxes(["Tea", "Milk", "Soda"]).assign(one=[1, None] * 30, age=range(20, 80))
    table = read("Tea,Milk,Soda,one,age", table=given.convert_dtypes())
    assert table.to_dict() == given.replace("", "not ticked").fillna(0).to_dict()
    kept = read("Tea,Milk,Soda,one,age", table=given.convert_dtypes(), missing=[""])
    assert kept["one"].isna().sum() == 30


def test_rows_that_describe_the_columns_are_named_with_the_option_to_skip_them():
    genes = [f"g{i},{i}.5,{9 - i},0.{i}" for i in range(8)]
    lines = [",s1,s2,s3", "batch,1,1,2", "organ,lung,skin,lung", *genes]
    with pytest.raises(InputError, match=r"Line 3 \('organ.*line 2 \('batch.*--skip 2-3"):
        read(*lines)
    assert read(*lines, skip=[2, 3]).index.tolist() == [f"g{i}" for i in range(8)]


def test_tabs_that_only_line_values_up():
    lines = ["0.5\t1\t7", "0.25\t\t2\t7", "4\t5\t\t\t8", "4.5\t6\t8"]
    expected = [[0.5, 1, 7], [0.25, 2, 7], [4, 5, 8], [4.5, 6, 8]]
    assert read(*lines).to_numpy().tolist() == expected
    assert read(*lines, separator=" ").to_numpy().tolist() == expected
    with pytest.raises(InputError, match="--separator space"):
        read("a\tb\tc", *["1\t2\t3"] * 200, *lines)
    assert read("a\tb\tc", "1\t\t3", "4\t5\t6")["b"].isna().tolist() == [True, False]


@pytest.mark.parametrize(
    ("last", "n_rows"),
    [("Total,2,1", 5), ("Total,18,0.4", 4), ("Total,18.05,9", 4), ("Total,,", 4)],
)
def test_a_row_called_total_goes_only_if_it_adds_the_others_up(last, n_rows, capsys):
    assert len(read("firm,a,b", "p,1,5", "q,8,8", "r,7,6", "s,2,7", last)) == n_rows
    assert ("does not add up" in capsys.readouterr().err) == (n_rows == 5)


def test_a_total_among_numbered_rows_and_below_a_firm_of_that_name():
    assert read("no,a", "1,5", "2,8", "3,6", "Total,19")["no"].tolist() == [1, 2, 3]
    table = read("firm,a", "p,5", "Total SE,8", "r,6", "s,1", "Sum,20")
    assert table["a"].tolist() == [5, 8, 6, 1]


@pytest.mark.parametrize("seed", range(5))
def test_a_category_called_total_is_no_total(seed):
    draw = np.random.default_rng(seed)
    arms = draw.permutation(["Total knee", "Partial knee"] * 200)
    table = pd.DataFrame({"arm": arms, "age": draw.integers(50, 80, 400), "ok": [0, 1] * 200})
    assert len(read("arm,age,ok", table=table)) == 400
    assert len(read("film,sequel", "Heat,0", "Alien 3,1", "Total Recall,1", "Up,0", "Big,0")) == 5


@pytest.mark.parametrize("n", [8, 20, 60])
def test_questions_below_the_names_in_a_survey_of_any_size(n):
    assert len(read("q1,q2", "Do you smoke?,Do you drink?", table=answers(n).iloc[:, :2])) == n


def test_a_first_row_of_unusual_answers_is_never_dropped_in_silence():
    lines = ",".join(NAMES), "Refused,Refused,Refused,Refused"
    with pytest.raises(InputError, match="--skip 2 if so, or else --skip none"):
        read(*lines, table=answers())
    assert [len(read(*lines, table=answers(), skip=skip)) for skip in (2, [])] == [60, 61]


@pytest.mark.parametrize("mark", [None, "x"])
def test_a_table_of_tick_boxes_alone_keeps_those_who_ticked_nothing(mark):
    given = boxes(["Tea", "Milk", "Soda"])
    given = given if mark is None else given.where(given == "", mark)
    assert (given == "").all(axis=1).any()
    expected = given.replace("", "not ticked")
    assert read("Tea,Milk,Soda", table=given).to_dict() == expected.to_dict()
