# A SQLite file, through Bytebase's DBHub.
#
# 1. Install it: npm install --global @bytebase/dbhub@2.1.0. It needs Node.js 22.13 or later.
#    The service needs: sudo labhand setup --with jit
# 2. Put the file's path in both lines below. To change it, the service needs a drop-in with
#    ReadWritePaths= for its directory, and the account labhand must be able to write there.
# 3. Run: labhand servers accept sqlite
# 4. For the service, run: sudo systemctl restart labhand
servers:
  sqlite:
    command: [dbhub, --config, SETTINGS]
    env:
      READ_DSN: sqlite:///path/to/your.db
      WRITE_DSN: sqlite:///path/to/your.db
    json_text: true
    read: [execute_sql_read, search_objects_read]
    # Any statement can drop a table.
    critical: [execute_sql_write]
