-- Names a case. Its outcome is part of the name, since another Python may run it differently.
CREATE OR REPLACE MACRO _case_id(code, entry_point, input, value, raises, setup := NULL) AS
md5(concat_ws(chr(0), code, entry_point, input, coalesce(value, 'raises ' || raises), setup));
