package secret_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/internal/input/secret"
)

// In each, GUESS stands for the secret.
var secrets = []string{
	"PASSWORD=GUESS", "db.password=GUESS", "PGPASSWORD=GUESS", "DB_PASS=GUESS", "SSHPASS=GUESS",
	"MYSQL_PWD=GUESS", "adminPw=GUESS", "PASSWORT=GUESS",
	"API_KEY=GUESS", "apiKey=GUESS", "APIKEY=GUESS", "SECRET_KEY_BASE=GUESS", "GITHUB_TOKEN=GUESS",
	"NEO4J_AUTH=neo4j/GUESS", "ERLANG_COOKIE=GUESS",
	"SENTRY_DSN=GUESS", "HASH_SALT=GUESS", "CARD_PIN=GUESS", "Authorization=Basic GUESS", "checksum/secret=GUESS",
	"SLACK_WEBHOOK_URL=https://a/GUESS",
	"DATABASE_URL=postgres://app:GUESS@db/app", "CACHE=redis://:GUESS@cache", "DB=app:GUESS@tcp(db)/app", "AUTH_URL=https://a:GUESS@b",
	"DB=Server=db;User Id=app;Password=GUESS;", "DB=jdbc:mysql://db/app?user=app&password=GUESS", "JAVA_OPTS=-Xmx1g -Ddb.password=GUESS",
	`CONFIG={"db": {"password": "GUESS"}}`, "CONFIG=db:\n  password: GUESS\n", "CONFIG=<password>GUESS</password>",
	"CONFIG=requirepass GUESS",
	"=--db-password=GUESS", "=serve --token GUESS", "=mysqladmin ping -uroot -pGUESS", "=redis-cli -a GUESS ping", "=curl -u app:GUESS db",
	"=CREATE USER app IDENTIFIED BY 'GUESS'", "=echo app:GUESS | chpasswd", "USERS=admin:$apr1$GUESS", "STRIPE=sk_live_abcdefghGUESS",
	"X=Zm9vYmFyMTIzNDU2Nzg5MEFCQ0RFGUESS", "PEM=-----BEGIN RSA PRIVATE KEY-----\nGUESS",
	"LDAP_BINDPW=GUESS", "ROOTPW=GUESS", "DBPW=GUESS", "DB_PSW=GUESS", "DB_PSWD=GUESS", "DB_PASSWORD_SERVICE=GUESS",
	"DB_PASS_BACKEND=GUESS",
	"JDBC=jdbc:oracle:thin:scott/GUESS@db", "CONN=scott/GUESS@db:1521/x", "=sqlplus scott/GUESS@//db/x",
	"ES=elastic:GUESS@es:9200", "=--es=elastic:GUESS@es",
	"SFTP_USERS=foo:GUESS:1001", "SMTP_LOGIN=app:GUESS", "=foo:GUESS:1001", "=foo:GUESS:::upload",
	"=htpasswd -cb file app GUESS", "=rabbitmqctl add_user app GUESS",
}

func TestNoGuessChangesWhetherAValueIsMasked(t *testing.T) {
	const characters = "abcXYZ0189!#%&*+,-./:;?@^_~$()="
	random := rand.New(rand.NewPCG(1, 2))
	for _, entry := range secrets {
		for range 200 {
			guess := []byte("a")
			for range 3 + random.IntN(12) {
				guess = append(guess, characters[random.IntN(len(characters))])
			}
			name, value, _ := strings.Cut(strings.Replace(entry, "GUESS", string(guess), 1), "=")
			if !secret.LooksLike(name, value) {
				t.Fatalf("%q is not taken for a secret under the name %q", value, name)
			}
		}
	}
}

func TestSettingsAreNotSecrets(t *testing.T) {
	for _, entry := range []string{
		"MODE=fast", "LOG_LEVEL=debug", "PASSWORD=", "PASSWORD=$(FROM_SECRET)", "PASSWORD_FILE=/etc/db/password",
		"TOKEN_TTL=60", "ENABLE_AUTH=true",
		"DB_PASSWORD=/run/secrets/db", "AUTH_URL=http://auth:8080/login", "KEYCLOAK_REALM=shop", "PASSENGERS=4",
		"SHIPPING=post", "SECRET_NAME=db",
		"DATABASE_URL=postgres://db:5432/app", "COMMIT=3f786850e387550fdab836ed7e6dc881de23001b",
		"ADMIN=ops@example.com", "JAVA_OPTS=-Xmx1g -Dmode=fast",
		"IMAGE=example.com/app:1@sha256:3f786850e387550fdab836ed7e6dc881de23001b", "=--tls-private-key-file=/etc/tls/key",
		"=mkdir -p /data", "=sleep 3600",
		"IMAGE=app:1@sha256:3f786850e387550fdab836ed7e6dc881de23001b",
		"=--image=library/app@sha256:3f786850e387550fdab836ed7e6dc881de23001b",
		"CONTACT=mailto:ops@example.com", "FEED=https://example.com/@ops", "MODULE=example.com/app@v1",
		"AUTH_SERVICE=auth", "USER=1000:1000", "DB_USER=app",
		"DB=db:5432", "DB=tcp://db:5432", "PEERS=a:2181,b:2181", "=rabbitmqctl status",
	} {
		if name, value, _ := strings.Cut(entry, "="); secret.LooksLike(name, value) {
			t.Errorf("%s is taken for a secret", entry)
		}
	}
}

func TestOnlyTheSecretOfACommandIsMasked(t *testing.T) {
	for line, want := range map[string]string{
		"serve --password hunter2 --workers 4":  "serve --password (secret) --workers 4",
		"serve --password=hunter2 4":            "serve (secret) 4",
		"redis-server --requirepass hunter2":    "redis-server --requirepass (secret)",
		"/bin/mysqladmin ping -uroot -phunter2": "/bin/mysqladmin ping -uroot (secret)",
		"mysql -phunter2 shop":                  "mysql (secret) shop",
		"serve --auth --password hunter2":       "serve --auth (secret) (secret)",
		"redis-cli -a hunter2 ping":             "redis-cli -a (secret) ping",
		"htpasswd -c -b file app hunter2":       "htpasswd -c -b (secret) (secret) (secret)",
		"rabbitmqctl -q add_user app hunter2":   "rabbitmqctl -q add_user (secret) (secret)",
		"serve -p 80 -a all":                    "serve -p 80 -a all",
	} {
		words := strings.Fields(line)
		for split := range words {
			var mask secret.Mask
			got := strings.Join(slices.Concat(mask.Command(words[:split], words[split:])), " ")
			if got != want || mask.Found != (line != want) || strings.Join(words, " ") != line {
				t.Errorf("%q, split at %d, gives %q and leaves %q", line, split, got, words)
			}
		}
	}
}
