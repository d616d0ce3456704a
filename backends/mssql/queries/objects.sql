-- needs: VIEW ANY DEFINITION
SELECT o.object_id AS id, s.name AS schema_name, o.name, o.type_desc AS kind, o.create_date AS created,
  OBJECTPROPERTY(o.object_id, 'TableIsMemoryOptimized') AS in_memory,
  (SELECT SUM(p.rows) FROM sys.partitions AS p WHERE p.object_id = o.object_id AND p.index_id IN (0, 1)) AS row_count,
  (SELECT SUM(a.total_pages) FROM sys.partitions AS q
    JOIN sys.allocation_units AS a ON a.container_id = CASE WHEN a.type = 2 THEN q.partition_id ELSE q.hobt_id END
    WHERE q.object_id = o.object_id) AS size_pages
FROM sys.objects AS o
JOIN sys.schemas AS s ON s.schema_id = o.schema_id
WHERE o.type IN ('U', 'V', 'P', 'FN', 'IF', 'TF', 'TR')
ORDER BY s.name, o.name;
