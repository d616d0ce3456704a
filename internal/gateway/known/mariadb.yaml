# MariaDB, through Bytebase's DBHub.
#
# 1. Install it: npm install --global @bytebase/dbhub@2.1.0. It needs Node.js 22.13 or later.
#    The service needs: sudo labhand setup --with jit
# 2. Make an account that can only read. With the FILE privilege, a SELECT can read the server's files.
#      GRANT SELECT, SHOW VIEW ON DATABASE.* TO labhand_read IDENTIFIED BY '…';
# 3. Make the directory credentials beside labhand's config, if there is none. Put that account's address in
#    credentials/mariadb-read, and that of the tables' owner in credentials/mariadb-write. In a password, write @ as %40.
#      mariadb://labhand_read:PASSWORD@db.example:3306/DATABASE
# 4. Run: labhand servers accept mariadb
# 5. For the service, run: sudo systemctl restart labhand
servers:
  mariadb:
    command: [dbhub, --config, SETTINGS]
    env:
      READ_DSN: ${credential:mariadb-read}
      WRITE_DSN: ${credential:mariadb-write}
    json_text: true
    read: [execute_sql_read, search_objects_read]
    # Any statement can drop a table.
    critical: [execute_sql_write]
