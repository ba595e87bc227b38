"""What the commands say that they were not asked."""

from pathlib import Path

from openpyxl import Workbook


def test_a_sheet_that_nobody_chose_is_named(fit, kvis):
    book = Workbook()
    for sheet, high in ((book.active, 1), (book.create_sheet("Test"), 2)):
        for row in (("x", "label"), (-high, "p"), (high, "q")):
            sheet.append(row)
    book.save("t.xlsx")
    note = "t.xlsx has the sheets “Sheet”, “Test”; the rows are from “Sheet”."
    assert fit("t.xlsx --sheet Test --test t.xlsx --save a.kvis")["warnings"] == [note]
    assert note in kvis("fit t.xlsx")[1]
    assert not fit("t.xlsx --test t.xlsx --test-sheet Test")["warnings"]
    assert note in kvis("predict a.kvis t.xlsx")[1]
    assert not kvis("predict a.kvis t.xlsx --sheet Test")[1]


def test_a_large_svm_points_to_random_features(kvis):
    Path("big").write_text("1 1:1\n-1 1:-1\n" * 10_000)
    assert "--model features" not in kvis("fit big")[1]  # one or two columns are quick
    Path("big").write_text("1 1:1 2:1 3:1\n-1 1:-1\n" * 10_000)
    assert "--model features" in kvis("fit big")[1]
    assert "--model features" not in kvis("fit big --limit 19999")[1]
    assert "--model features" not in kvis("fit big --model features --set n_components=8")[1]
