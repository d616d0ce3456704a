package mssql

import (
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"labhand/schema"
)

// MaxSQLBytes bounds a caller's SQL.
const MaxSQLBytes = 100_000

// lockHints would have a read block writers.
const lockHints = "HOLDLOCK REPEATABLEREAD SERIALIZABLE TABLOCK TABLOCKX UPDLOCK XLOCK"

// T-SQL needs nothing between two statements, so a word that can start one is refused anywhere.
// These are reserved or reach outside the server, so no ordinary read uses one bare.
var forbidden = sync.OnceValue(func() []string {
	return strings.Fields(`ADD ALTER BACKUP BEGIN BREAK BULK CHECKPOINT CLOSE COMMIT CONTINUE CREATE DBCC DEALLOCATE DECLARE DELETE
		DENY DROP DUMP EXEC EXECUTE GOTO GRANT IF INSERT INTO KILL OPEN OPENDATASOURCE OPENQUERY OPENROWSET PRINT RAISERROR READTEXT
		RECONFIGURE RESTORE RETURN REVERT REVOKE ROLLBACK SAVE SET SETUSER SHUTDOWN TRUNCATE UPDATE UPDATETEXT WAITFOR WHILE WRITETEXT
		` + lockHints)
})

// Guard refuses SQL that could do anything but read.
func Guard(text string) error {
	if len(text) > MaxSQLBytes {
		return schema.Errorf(schema.Invalid, "the SQL is over the limit of %d KB", MaxSQLBytes/1000)
	}
	tokens, err := tokenize(text)
	if err != nil {
		return err
	}
	for len(tokens) > 0 && (tokens[0] == ";" || tokens[0] == "(") {
		tokens = tokens[1:]
	}
	for len(tokens) > 0 && tokens[len(tokens)-1] == ";" {
		tokens = tokens[:len(tokens)-1]
	}
	refuse := func(why string) *schema.Error {
		return schema.Errorf(schema.Invalid, "only one SELECT is allowed, and this %s", why)
	}
	// A batch that starts with a name calls that procedure.
	if len(tokens) == 0 || tokens[0] != "SELECT" && tokens[0] != "WITH" {
		return refuse("does not start with SELECT or WITH")
	}
	padded := slices.Concat([]string{""}, tokens, []string{"", ""})
	for i, token := range tokens {
		if token == ";" {
			return refuse("has several statements")
		}
		if slices.Contains(forbidden(), token) || startsStatement(padded[i], token, padded[i+2], padded[i+3]) {
			return refuse("has "+token).Hint("%s", advice(token))
		}
	}
	return nil
}

// advice says what to do about a word that was refused.
func advice(word string) string {
	switch {
	case slices.Contains([]string{"OPENDATASOURCE", "OPENQUERY", "OPENROWSET"}, word):
		return "It reaches files or other servers. Query this server's own tables"
	case slices.Contains(strings.Fields(lockHints), word):
		return "That lock hint blocks writers. Leave it out"
	case word == "INTO":
		return "It would create a table. Leave it out"
	default:
		return "If that is the name of a column or table, put it in [brackets]"
	}
}

// startsStatement judges the words that reads use too, by their neighbours.
func startsStatement(before, word, next, third string) bool {
	switch word {
	case "MERGE":
		return next != "JOIN" && (next != "UNION" || before != "(" && before != ",")
	case "USE":
		return (next != "HINT" || third != "(") && next != "PLAN"
	case "FETCH":
		if next == "APPROX" || next == "APPROXIMATE" {
			return third != "FIRST" && third != "NEXT"
		}
		// A cursor's FETCH may follow a column named rows, and has no count.
		counted := third == "0" || third == "(" || strings.HasPrefix(third, "@")
		return before != "ROW" && before != "ROWS" || next != "FIRST" && next != "NEXT" || !counted
	case "RENAME":
		return next == "OBJECT" || next == "DATABASE"
	case "NEXT":
		return next == "VALUE" && third == "FOR"
	case "ENABLE", "DISABLE":
		return next == "TRIGGER"
	case "END", "MOVE", "GET":
		return next == "CONVERSATION"
	case "RECEIVE":
		return !slices.Contains([]string{"SELECT", ",", ".", "(", "AS", "BY", "WHERE", "AND", "OR"}, before) &&
			!slices.Contains([]string{",", ")", "FROM", ""}, next)
	case "SEND":
		return next == "ON" && third == "CONVERSATION"
	}
	return false
}

// tokenize gives words in upper case, ' for whatever is quoted, 0 for a number, and single signs.
func tokenize(text string) (tokens []string, err error) {
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return nil, schema.Errorf(schema.Invalid, "the SQL holds a NUL or is not UTF-8")
	}
	for text != "" {
		r, n := utf8.DecodeRuneInString(text)
		token := text[:n]
		switch {
		case unicode.IsSpace(r):
			token = ""
		case r == '\\':
			// It continues a 0x literal on the next line, where a word's first letters would be digits.
			return nil, schema.Errorf(schema.Invalid, "a backslash stands outside quotes")
		case strings.HasPrefix(text, "--(*"):
			return nil, schema.Errorf(schema.Invalid, "--(* starts an ODBC escape, not a comment").Hint("Put a space after --")
		case strings.HasPrefix(text, "--"):
			if token, n = "", strings.IndexAny(text, "\r\n"); n < 0 {
				n = len(text)
			} else if rest := strings.TrimLeft(text[n:], "\r"); rest != "" && rest[0] != '\n' {
				// Whichever way the server reads it, the other could hide a statement in a quote.
				return nil, schema.Errorf(schema.Invalid, "a -- comment ends in a carriage return without a line feed")
			}
		case strings.HasPrefix(text, "/*"):
			token, n = "", commentEnd(text)
		case r == '\'' || r == '"' || r == '[':
			token, n = "'", quoteEnd(text)
		case r >= '0' && r <= '9':
			token, n = "0", numberEnd(text)
			if strings.HasPrefix(text[n:], "--") && strings.ContainsAny(text[n-1:n], "eE") && !strings.ContainsAny(text[:n], "xX") {
				// The server takes the first dash for the exponent's sign, and so sees no comment.
				return nil, schema.Errorf(schema.Invalid, "the number %s has no digits in its exponent", schema.Cut(text[:n], 40))
			}
			if word := swallowed(text, n); word != "" {
				tokens, token, n = append(tokens, token), word, wordEnd(text[n:])+n
			}
		case unicode.IsLetter(r) || r == '_' || r == '@' || r == '#':
			n = wordEnd(text)
			token = strings.ToUpper(text[:n])
		}
		if n < 0 {
			return nil, schema.Errorf(schema.Invalid, "a quote, bracket or comment is not closed: %s", schema.Cut(text, 40))
		}
		if text = text[n:]; token != "" {
			tokens = append(tokens, token)
		}
	}
	return tokens, nil
}

func wordEnd(text string) int {
	for i, r := range text {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_@#$", r) {
			return i
		}
	}
	return len(text)
}

// numberEnd follows the server, for which 1e and 0x are whole numbers.
func numberEnd(text string) int {
	if strings.HasPrefix(text, "0x") || strings.HasPrefix(text, "0X") {
		return len(text) - len(strings.TrimLeft(text[2:], "0123456789abcdefABCDEF"))
	}
	rest := strings.TrimLeft(text, "0123456789.")
	if rest != "" && (rest[0] == 'e' || rest[0] == 'E') {
		rest = strings.TrimLeft(rest[1:], "0123456789")
	}
	return len(text) - len(rest)
}

// swallowed finds a keyword whose first letters also read as the end of a number: 0x1DELETE, 1EXEC.
func swallowed(text string, end int) string {
	length := wordEnd(text[end:])
	if length == 0 {
		return ""
	}
	glued := strings.ToUpper(text[:end+length])
	for _, word := range slices.Concat(forbidden(), []string{"FETCH", "ENABLE", "DISABLE", "END", "RENAME"}) {
		if len(word) > length && strings.HasSuffix(glued, word) {
			return word
		}
	}
	return ""
}

func quoteEnd(text string) int {
	closer := text[0]
	if closer == '[' {
		closer = ']'
	}
	for i := 1; i < len(text); i++ {
		if text[i] == closer {
			if i++; i == len(text) || text[i] != closer {
				return i
			}
		}
	}
	return -1
}

func commentEnd(text string) int {
	for i, depth := 0, 0; i+1 < len(text); i++ {
		switch text[i : i+2] {
		case "/*":
			depth, i = depth+1, i+1
		case "*/":
			if depth, i = depth-1, i+1; depth == 0 {
				return i + 1
			}
		}
	}
	return -1
}
