"""One table of awkward values, which every program is asked to write."""

VALUES: list[str | None] = [
    "plain",
    '3" wide',
    '"Heroes"',
    '{"a","b"}',
    "it's",
    "C:\\new\\table",
    "two \\\\ backslashes, and a comma",
    "a,b;c|d",
    "a\ttab",
    "two\nlines",
    "",
    None,
    "Zoë 北京",
    "50% a=b/c",
    "ends, in\\",
]
ROWS = [(f"K{number}", value, number) for number, value in enumerate(VALUES, 1)]
