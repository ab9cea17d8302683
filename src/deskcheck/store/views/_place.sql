-- The file that a line of a listing is in, and its number there. NULL for a program of one file.
CREATE OR REPLACE MACRO _place(code, line) AS
CASE WHEN starts_with(code, '# ---- file: ') THEN
    list_last(list_filter(
        list_transform(
            string_split(code, chr(10))[:line - 1],
            lambda text, number: {file: regexp_extract(text, '^# ---- file: (.*\.py) ----$', 1),
                                  file_line: (line - number)::INTEGER}),
        lambda place: place.file <> ''))
END;
