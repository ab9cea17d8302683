-- An aggregate that names a set of questions, whatever their order.
CREATE OR REPLACE MACRO _question_set(id) AS bit_xor(md5_number_lower(id));
