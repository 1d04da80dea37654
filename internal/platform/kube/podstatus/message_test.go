package podstatus

import (
	"strings"
	"testing"
)

func TestAQuoteKeepsTheCauseAndNoSecret(t *testing.T) {
	for _, c := range []struct{ message, want string }{
		{`secret "db" not found`, `secret "db" not found`},
		{`couldn't find key password in Secret shop/db`, `couldn't find key password in Secret shop/db`},
		{`env[0].value: Invalid value: "hun\"ter2": must be short`, `env[0].value: Invalid value: [hidden]: must be short`},
		{
			`Get "https://me:hunter2@registry.example.com/v2?sig=hunter2": denied`,
			`Get "https://[hidden]@registry.example.com/v2?[hidden]": denied`,
		},
		{"mount failed\nMounting command: mount\nMounting arguments: -o pw=hunter2\nOutput: denied", "mount failed Output: denied"},
		{`denied: DB_PASSWORD=hunter2, and Bearer hunter2`, `denied: DB_PASSWORD=[hidden], and Bearer [hidden]`},
		{`{"access_key":"hunter2", "secretKey": "hunter2"}`, `{"access_key":[hidden], "secretKey": [hidden]}`},
		{
			`secretAccessKey:hunter2 --secret-key hunter2 Authorization: Basic hunter2`,
			`secretAccessKey:[hidden] --secret-key [hidden] Authorization: Basic [hidden]`,
		},
		{`dial redis://:hunt/er2@cache: refused`, `dial redis://[hidden]@cache: refused`},
		{strings.Repeat("é", 5000), strings.Repeat("é", 300) + "…"},
	} {
		if got := SafeMessage(c.message); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
