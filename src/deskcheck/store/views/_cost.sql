-- What a reply cost: by the user's prices, or else as it was `listed`. See also pipeline/prices.py.
CREATE OR REPLACE MACRO _cost(sent, written, cached, batched, listed,
                              prompt_price, completion_price, cached_price) AS
CASE WHEN coalesce(prompt_price, completion_price) IS NULL THEN listed
     ELSE ((sent - coalesce(cached, 0)) * coalesce(prompt_price, 0)
           + coalesce(cached, 0) * coalesce(cached_price, prompt_price, 0)
           + written * coalesce(completion_price, 0)) / if(batched, 2e6, 1e6)
END;
