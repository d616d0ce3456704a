-- needs: VIEW SERVER STATE
SELECT st.session_id, s.login_name, s.status, a.name, a.transaction_id,
  a.transaction_begin_time AS began, DB_NAME(s.database_id) AS database_name,
  (SELECT SUM(d.database_transaction_log_bytes_used) FROM sys.dm_tran_database_transactions AS d
    WHERE d.transaction_id = a.transaction_id) AS log_bytes,
  LEFT(b.event_info, 4000) AS statement_text
FROM sys.dm_tran_session_transactions AS st
JOIN sys.dm_tran_active_transactions AS a ON a.transaction_id = st.transaction_id
JOIN sys.dm_exec_sessions AS s ON s.session_id = st.session_id
OUTER APPLY sys.dm_exec_input_buffer(s.session_id, NULL) AS b
WHERE st.session_id <> @@SPID
ORDER BY a.transaction_begin_time, st.session_id;
