-- needs: VIEW ANY DEFINITION
SELECT t.name, t.parent_id, t.modify_date AS modified, OBJECTPROPERTY(t.object_id, 'ExecIsInsertTrigger') AS on_insert,
  OBJECTPROPERTY(t.object_id, 'ExecIsUpdateTrigger') AS on_update, OBJECTPROPERTY(t.object_id, 'ExecIsDeleteTrigger') AS on_delete
FROM sys.triggers AS t
WHERE t.parent_class = 1 AND t.is_disabled = 0
ORDER BY t.object_id;
