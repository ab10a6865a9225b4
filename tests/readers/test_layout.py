import io

from vtrs_fast.readers import read_with_layout


def layout_of(text):
    return read_with_layout(io.BytesIO(text.encode()), label="<b>room</b>")[1]


TEXT = "<b>room</b>,AP1,AP2\nlab,-51,-70\nhall,-67,-58\n"


def test_a_notebook_shows_column_names_as_text():
    html = layout_of(TEXT)._repr_html_()
    assert "&lt;b&gt;room&lt;/b&gt;" in html
    assert "<b>" not in html


def test_the_working_records_stay_out_of_the_public_account():
    layout = layout_of(TEXT)
    assert layout.to_dict()["roles"] == {"label": "<b>room</b>"}
    for name in ("purpose", "state"):
        assert name not in layout.to_dict()
        assert name not in repr(layout)
