-- Whether a later stage puts its questions to a judge or a reader, and not to the model that they are
-- about. Each question then names whom it asks, as `judge` in its details.
CREATE OR REPLACE MACRO _asks_another(stage) AS stage IN (':judge', ':read');
