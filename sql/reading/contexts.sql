-- One row per combination of the columns with few values: as the files spell them, and cleaned.
SELECT
    CAST(row_number() OVER (ORDER BY {{ columns | map("identifier") | join(", ") }}) AS INTEGER) AS context_key
    {%- for name, cleaned in columns.items() %},
    {{ name | identifier }} AS spelled_{{ loop.index }},
    {{ cleaned }} AS {{ name | identifier }}
    {%- endfor +%}
FROM (SELECT DISTINCT {{ columns | map("identifier") | join(", ") }} FROM {{ rows }} LIMIT {{ most }}) AS combinations
