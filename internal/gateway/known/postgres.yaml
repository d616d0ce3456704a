# PostgreSQL, through Bytebase's DBHub.
#
# 1. Install it: npm install --global @bytebase/dbhub@2.1.0. It needs Node.js 22.13 or later.
#    The service needs: sudo labhand setup --with jit
# 2. Make an account that can only read. A superuser's SELECT can end sessions and read the server's files.
#      CREATE ROLE labhand_read LOGIN PASSWORD '…' IN ROLE pg_read_all_data;
# 3. Make the directory credentials beside labhand's config, if there is none. Put that account's address in
#    credentials/postgres-read, and that of the tables' owner in credentials/postgres-write. In a password, write @ as %40.
#      postgres://labhand_read:PASSWORD@db.example:5432/DATABASE?sslmode=require
# 4. Run: labhand servers accept postgres
# 5. For the service, run: sudo systemctl restart labhand
servers:
  postgres:
    command: [dbhub, --config, SETTINGS]
    env:
      READ_DSN: ${credential:postgres-read}
      WRITE_DSN: ${credential:postgres-write}
    json_text: true
    read: [execute_sql_read, search_objects_read]
    # Any statement can drop a table.
    critical: [execute_sql_write]
