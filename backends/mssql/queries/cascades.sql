-- needs: VIEW ANY DEFINITION
-- An action of 0 is none, 1 is CASCADE, and 2 and 3 set the column to NULL or to its default.
SELECT k.parent_object_id AS child, COL_NAME(c.parent_object_id, c.parent_column_id) AS child_column,
  k.referenced_object_id AS parent, COL_NAME(c.referenced_object_id, c.referenced_column_id) AS parent_column,
  k.delete_referential_action AS on_delete, k.update_referential_action AS on_update
FROM sys.foreign_keys AS k
JOIN sys.foreign_key_columns AS c ON c.constraint_object_id = k.object_id
WHERE k.is_disabled = 0 AND (k.delete_referential_action > 0 OR k.update_referential_action > 0)
ORDER BY k.object_id, c.constraint_column_id;
