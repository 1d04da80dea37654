package podstatus

import (
	"regexp"
	"strings"
	"sync"
)

// A message of the cluster's can repeat a value from a pod, a mount option or a URL.
var (
	rejectedValue  = regexp.MustCompile(`((?:Invalid|Unsupported|Duplicate) value: )(?:"(?:[^"\\]|\\.)*"|[^"].*)`)
	urlCredentials = regexp.MustCompile(`://(?:[^\s@"/]*:[^\s@"]*|[^/\s@]+)@`)
	urlQuery       = regexp.MustCompile(`(://[^\s?"]+\?)[^\s"]+`)
	secretSetting  = compiledWhenUsed(
		`(?i)([\w.-]*(?:pass(?:word|wd)?|pwd|secret|token|credentials?|key|authorization)[\w.-]*"?\s*=\s*|` +
			`(?:password|passwd|token)"?:\s*|bearer\s+)("[^"]*"|[^\s,;]+)`)
	secretMember = compiledWhenUsed(
		`(?i)("[\w.-]*(?:pass|secret|token|credential|key)[\w.-]*"\s*:\s*|\b[\w.-]*(?:secret|access|api|private)[_-]?key\w*:\s*|` +
			`--[\w-]*(?:pass|secret|token|key)[\w-]*\s+|authorization:\s*(?:basic|bearer)?\s*)("[^"]*"|[^\s,;]+)`)
	commandOutput = regexp.MustCompile(`(?s)\s*Mounting (?:command|arguments):.*?(Output:|$)`)
)

// SafeMessage returns a message of the cluster's on one line, cut to a readable length, and
// without the parts that could hold a secret.
func SafeMessage(message string) string {
	const mostBytes, hidden = 600, "[hidden]"
	message = commandOutput.ReplaceAllString(message[:min(len(message), 8*mostBytes)], " $1")
	message = strings.Join(strings.Fields(message), " ")
	message = rejectedValue.ReplaceAllString(message, "${1}"+hidden)
	message = urlCredentials.ReplaceAllString(message, "://"+hidden+"@")
	message = urlQuery.ReplaceAllString(message, "${1}"+hidden)
	message = secretMember().ReplaceAllString(message, "${1}"+hidden)
	message = secretSetting().ReplaceAllString(message, "${1}"+hidden)
	if len(message) > mostBytes {
		return strings.ToValidUTF8(message[:mostBytes], "") + "…"
	}
	return message
}

// knownPhrases match the words of Kubernetes' own that tell one cause from another, and that hold only names.
var (
	MissingAccount = regexp.MustCompile(`serviceaccount "([a-z0-9.-]+)" not found`)
	MissingConfig  = regexp.MustCompile(`(?i:(secret|configmap))s? "([a-z0-9.-]+)" not found`)
	MissingClass   = regexp.MustCompile(`no PriorityClass with name [a-z0-9.-]+ was found|RuntimeClass "[a-z0-9.-]+" not found`)
	OverLimit      = regexp.MustCompile(
		`(?:exceeded|failed) quota: [a-z0-9.-]+|(?:maximum|minimum) [a-z-]+ usage per (?:Container|Pod)` +
			`|max limit to request ratio|must be less than or equal to [a-z-]+ limit`)
	RefusingQuota    = regexp.MustCompile(`(?:exceeded|failed) quota: ([a-z0-9.-]+)`)
	ViolatesSecurity = regexp.MustCompile(`violates PodSecurity "[a-z0-9.:]+"`)
	knownPhrases     = regexp.MustCompile(strings.Join([]string{
		MissingAccount.String(), MissingConfig.String(), MissingClass.String(), OverLimit.String(),
		ViolatesSecurity.String(), `admission webhook "[a-z0-9.-]+" denied the request`, `failed calling webhook "[a-z0-9.-]+"`,
		`failed to assign an IP address`, `Multi-Attach error for volume "[a-z0-9.-]+"`, `Failed to pull image`,
	}, "|"))
)

// KnownPhrase is as much of a message as a snapshot keeps.
func KnownPhrase(message string) string { return knownPhrases.FindString(message) }

// With ProbeKill and EvictionCause, these match the only messages that are saved. What follows the second is the probe's output.
var (
	SchedulerMessage = regexp.MustCompile(`^\d+/\d+ nodes are available: .*`)
	FailedProbe      = regexp.MustCompile(`^(Liveness|Readiness|Startup) probe (failed|errored)`)
)

// compiledWhenUsed is for an expression that would add a millisecond to every start of the program.
func compiledWhenUsed(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
