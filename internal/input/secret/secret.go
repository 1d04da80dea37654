// Package secret says which values look like secrets, and masks them.
//
// Snapshots store hashes of masked templates. If a rule here changes, a file no longer
// matches the snapshots that were taken of it, so a change needs a new format version.
package secret

import (
	"regexp"
	"slices"
	"strings"
)

// LooksLike reports whether a value may be a secret, or may hold one. The name is
// that of its variable, flag, label or header, and is empty if it has none.
func LooksLike(name, value string) bool {
	return isNamed(name, value) || isCredential(value) || assignsSecret(value)
}

var (
	// A name that has one of these anywhere in it is a secret's.
	secretStems = []string{"passw", "passphrase", "passcode", "secret", "token", "credential", "authorization", "bearer", "webhook"}
	// So is one with a word that ends in one of these, as PGPASS does.
	secretEndings = []string{"pass", "pw", "pwd", "psw", "pswd", "key", "keys", "auth", "creds", "dsn", "salt", "cookie", "jwt"}
	secretWords   = []string{"pin", "psk", "otp", "totp", "hmac", "pepper", "license", "licence"}
	// A name that ends in one of these words is for a setting about a secret, as TOKEN_TTL is.
	settingWords = []string{
		"algorithm", "bypass", "dir", "domain", "enabled", "expiration", "expiry", "file", "host", "issuer", "length", "lifetime",
		"method", "mode", "name", "namespace", "path", "port", "provider", "seconds", "size", "timeout", "ttl", "type", "username",
	}
	// These do the same after a short word, as in AUTH_URL. A SECRET_URL, a WEBHOOK_URL or a DB_PASS_SERVICE is a secret.
	addressWords = []string{"addr", "address", "backend", "endpoint", "server", "service", "uri", "url"}
	passwordWord = regexp.MustCompile(`(?i)^pass$|(pw|pwd|psw|pswd)$`)
	// A name that ends like this is a secret's if its value is a user with a password, as in SFTP_USERS=foo:x:1001.
	accountName = regexp.MustCompile(`(?i)(user|login|account)s?$`)
	account     = regexp.MustCompile(`^[A-Za-z_][\w.@-]*:\S`)

	word = regexp.MustCompile(`[A-Z]+[a-z]*|[a-z]+`)
	// noValue is a switch, or stands for a value that is kept elsewhere.
	noValue = regexp.MustCompile(`^(|(?i:true|false)|\$\(\w+\)|\$\{\w+\}|\$[A-Z_]+|(/var)?/run/secrets/\S+)$`)
)

func isNamed(name, value string) bool {
	if strings.Contains(value, ":") && accountName.MatchString(name) && account.MatchString(value) {
		return true
	}
	lower := strings.ToLower(name)
	has := func(part string) bool { return strings.Contains(lower, part) }
	hasStem := slices.ContainsFunc(secretStems, has)
	if !hasStem && !slices.ContainsFunc(secretEndings, has) && !slices.ContainsFunc(secretWords, has) {
		return false
	}
	words := word.FindAllString(name, -1)
	if len(words) == 0 || noValue.MatchString(value) {
		return false
	}
	last := strings.ToLower(words[len(words)-1])
	if slices.Contains(settingWords, last) {
		return false
	}
	return hasStem || slices.ContainsFunc(words, passwordWord.MatchString) ||
		!slices.Contains(addressWords, last) && slices.ContainsFunc(words, isSecretWord)
}

func isSecretWord(w string) bool {
	w = strings.ToLower(w)
	return slices.Contains(secretWords, w) ||
		slices.ContainsFunc(secretEndings, func(ending string) bool { return strings.HasSuffix(w, ending) })
}

var (
	// login is a user and a password before a host, in a URL or in a database driver's address.
	login = regexp.MustCompile(`://[^/\s]+@|://[^/\s]*:\S+@|(^|[\s=,;"'])([\w.@-]+:/?[^/\s]\S*|\w+/\S+)@\S`)
	// notLogin is an image's digest or the start of a mail address, which have a login's form.
	notLogin = regexp.MustCompile(`@sha(256|512):|\bmailto:`)
	// passwdEntry is a user, a password and a user ID that may be empty, as in /etc/passwd.
	passwdEntry = regexp.MustCompile(`^[a-z_][\w-]*:/?[^/\s]\S*:(\d{3,5}(:\S*)?|::\S*)$`)
	// hostsAndPorts has that form too.
	hostsAndPorts = regexp.MustCompile(`^([\w.-]+:\d+[,;])+[\w.-]+:\d+$`)
	// keyForm is a private key, a password's hash, or a token with a prefix that its issuer publishes.
	keyForm = regexp.MustCompile(`PRIVATE KEY-----|\$(2[abxy]|apr1|argon2id?|[156y])\$|` +
		`\b(eyJ|AKIA|[sr]k_(live|test)_|gh[opsu]_|github_pat_|glpat-|xox[abp]-)[\w-]{8}`)
	// passwordOption is a one-letter option with which a common client takes a password.
	passwordOption = regexp.MustCompile(`\b((mysql|mariadb|mongo|sshpass|sqlcmd|login)[\w-]*\s(.*\s)?-[pP]\s*|` +
		`(redis|valkey)-cli\s(.*\s)?-a\s+|` +
		`curl\s(.*\s)?(-u\s*|--user\s+)|ldap\w+\s(.*\s)?-w\s*|(?i:identified\s+by\s+))\S|\bchpasswd\b`)
	// passwordCommand is the start of a command that takes a password among its plain arguments.
	passwordCommand = regexp.MustCompile(`passwd\s(.*?\s)??-\w*b\w*\s|` +
		`\brabbitmqctl\s(.*?\s)??(add_user|change_password|authenticate_user)\s`)
	longRun = regexp.MustCompile(`[A-Za-z0-9+]{24,}`)
)

func isCredential(value string) bool {
	// The tests before the patterns only save time. They are of what each pattern needs.
	const shortestToken, shortestRun = 11, 24
	return strings.Contains(value, "@") && login.MatchString(notLogin.ReplaceAllString(value, " ")) ||
		(len(value) >= shortestToken || strings.Contains(value, "$")) && keyForm.MatchString(value) ||
		strings.Contains(value, ":") && passwdEntry.MatchString(value) && !hostsAndPorts.MatchString(value) ||
		strings.ContainsAny(value, " \t") && (passwordOption.MatchString(value) || passwordCommand.MatchString(value)) ||
		len(value) >= shortestRun && slices.ContainsFunc(longRun.FindAllString(value, -1), isRandom)
}

// isRandom takes no hexadecimal text, which is more often a commit or a digest.
func isRandom(run string) bool {
	return strings.ToLower(run) != run && strings.ToUpper(run) != run && strings.ContainsAny(run, "0123456789")
}

var nameInText = regexp.MustCompile(`(//)?[A-Za-z][\w.-]*`)

// assignsSecret looks for a name and its value within a text, such as a script, a connection string or JSON.
func assignsSecret(text string) bool {
	const between, after = " \t\r\n=:>\"'\\", " \t\r\n\"'\\"
	if !strings.ContainsAny(text, between) {
		return false
	}
	for _, at := range nameInText.FindAllStringIndex(text, -1) {
		name, rest := text[at[0]:at[1]], text[at[1]:]
		value := strings.TrimLeft(rest, between)
		isHost := strings.HasPrefix(name, "//")
		if isHost || len(value) == len(rest) {
			continue
		}
		// No more than the start of the value is needed, and a text can be long.
		value = value[:min(len(value), 256)]
		if end := strings.IndexAny(value, after); end >= 0 {
			value = value[:end]
		}
		if isNamed(name, value) {
			return true
		}
	}
	return false
}
