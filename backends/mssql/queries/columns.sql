-- needs: VIEW ANY DEFINITION
SELECT c.name, TYPE_NAME(c.user_type_id) AS type_name, TYPE_NAME(c.system_type_id) AS base_type,
  c.max_length, c.[precision] AS digits, c.scale,
  c.is_nullable AS nullable, c.is_identity, c.is_computed AS computed, d.definition AS default_value,
  (SELECT MIN(OBJECT_SCHEMA_NAME(k.referenced_object_id) + N'.' + OBJECT_NAME(k.referenced_object_id) + N'.'
      + COL_NAME(k.referenced_object_id, k.referenced_column_id))
    FROM sys.foreign_key_columns AS k WHERE k.parent_object_id = c.object_id AND k.parent_column_id = c.column_id) AS refers_to
FROM sys.columns AS c
LEFT JOIN sys.default_constraints AS d ON d.object_id = c.default_object_id
WHERE c.object_id = @object
ORDER BY c.column_id;
