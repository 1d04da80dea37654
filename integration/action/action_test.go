//go:build integration

// Package action runs the steps of the GitHub Action and of the GitLab job, on a git repository with two branches.
package action

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/berth-scheduler/berth/integration/rig"
)

var berthBinary string

func TestMain(m *testing.M) {
	rig.Main(m, func(m *testing.M, dir string) (status int, err error) {
		berthBinary, err = rig.BuildBerth(dir)
		if err != nil {
			return 0, err
		}
		return m.Run(), nil
	})
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	check(t, err)
	return string(content)
}

// repository is checked out at the branch change, which came from main.
type repository struct {
	t   *testing.T
	dir string
}

const nodes = "apiVersion: berth/v1\nkind: NodePool\nmetadata: {name: node}\nspec: {count: 2, allocatable: {cpu: 4, memory: 8Gi}}\n"

const template = `apiVersion: apps/v1
kind: Deployment
metadata: {name: "{{ .Values.name }}"}
spec:
  replicas: {{ .Values.replicas }}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: web, resources: {requests: {cpu: 3, memory: 1Gi}}}]}
`

const args = "-c nodes.yaml -f chart --values 'in production.yaml'"

func newRepository(t *testing.T) repository {
	r := repository{t, t.TempDir()}
	r.git("init", "--initial-branch=main")
	r.write("ops/nodes.yaml", nodes)
	r.write("ops/chart/Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0\n")
	r.write("ops/chart/templates/web.yaml", template)
	r.commitValues("{name: web, replicas: 2}")
	r.git("switch", "--create", "change")
	return r
}

func (r repository) write(path, content string) {
	path = filepath.Join(r.dir, path)
	check(r.t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(r.t, os.WriteFile(path, []byte(content), 0o600))
}

func (r repository) commitValues(values string) {
	r.write("ops/in production.yaml", values)
	r.git("add", "--all")
	r.git("-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--message=Set the values")
}

func (r repository) git(args ...string) string {
	r.t.Helper()
	status, printed := r.run(nil, "git", args...)
	if status != 0 {
		r.t.Fatal(printed)
	}
	return printed
}

func (r repository) run(env []string, program string, args ...string) (status int, printed string) {
	command := exec.CommandContext(r.t.Context(), program, args...)
	command.Dir = r.dir
	command.Env = rig.Environment(r.t.TempDir(), env...)
	output, err := command.CombinedOutput()
	if command.ProcessState == nil {
		r.t.Fatal(err)
	}
	return command.ProcessState.ExitCode(), string(output)
}

func (r repository) ops() repository { return repository{r.t, filepath.Join(r.dir, "ops")} }

// runAction plays the runner for a berth that is installed already. inputs override the values of expressions.
func (r repository) runAction(f *forge, inputs map[string]string) (status int, log string) {
	t, temp := r.t, r.t.TempDir()
	var action struct {
		Runs struct {
			Steps []struct {
				If, Run string
				Env     map[string]string
			}
		}
	}
	check(t, yaml.Unmarshal([]byte(read(t, "../../action.yml")), &action))
	root, err := filepath.Abs("../..")
	check(t, err)
	values := map[string]string{
		"inputs.binary": berthBinary, "inputs.args": args, "inputs.base": "main", "inputs.prepare": "", "inputs.name": "",
		"github.token": token, "github.event.pull_request.number": "12",
	}
	for name, value := range inputs {
		values["inputs."+name] = value
	}
	for _, step := range action.Runs.Steps {
		if step.If == "inputs.binary == ''" {
			continue
		}
		env := []string{
			"GITHUB_ACTION_PATH=" + root, "RUNNER_TEMP=" + temp, "GITHUB_OUTPUT=" + temp + "/outputs",
			"GITHUB_STEP_SUMMARY=" + temp + "/summary", "GITHUB_API_URL=" + f.url, "GITHUB_REPOSITORY=team/shop",
		}
		for name, expression := range step.Env {
			value, known := values[strings.Trim(expression, "${} ")]
			if !known {
				t.Fatalf("nothing gives %s a value", expression)
			}
			env = append(env, name+"="+value)
		}
		stepStatus, printed := r.ops().run(env, "bash", "-eo", "pipefail", "-c", step.Run)
		status = max(status, stepStatus)
		log += printed
		values["steps.diff.outputs.report"] = strings.TrimSpace(strings.TrimPrefix(read(t, temp+"/outputs"), "report="))
	}
	return status, log + read(t, temp+"/summary")
}

func (r repository) runGitLabJob(f *forge) (status int, log string) {
	t := r.t
	var pipeline struct {
		Berth struct {
			Script      []string
			AfterScript []string `json:"after_script"`
		}
	}
	check(t, yaml.Unmarshal([]byte(read(t, "../../deploy/ci/gitlab-ci.yml")), &pipeline))
	for _, script := range []string{"diff.sh", "comment.sh"} {
		r.write("ops/ci/"+script, read(t, "../../deploy/ci/"+script))
	}
	env := []string{
		"BERTH=" + berthBinary, "BERTH_ARGS=" + args, "BERTH_TOKEN=" + token, "CI_API_V4_URL=" + f.url,
		"CI_MERGE_REQUEST_PROJECT_ID=3", "CI_MERGE_REQUEST_IID=12", "CI_MERGE_REQUEST_DIFF_BASE_SHA=main",
	}
	status, log = r.ops().run(env, "bash", "-ec", strings.Join(pipeline.Berth.Script, "\n"))
	_, printed := r.ops().run(env, "bash", "-ec", strings.Join(pipeline.Berth.AfterScript, "\n"))
	return status, log + printed
}

func TestOneCommentFollowsTheBranch(t *testing.T) {
	for name, run := range map[string]func(repository, *forge) (int, string){
		"GitHub": func(r repository, f *forge) (int, string) { return r.runAction(f, nil) },
		"GitLab": repository.runGitLabJob,
	} {
		t.Run(name, func(t *testing.T) {
			r, f := newRepository(t), startForge(t)
			// These push the job's own onto a second page, and must not be taken for it.
			for range 100 {
				f.add(author{1, "someone"}, "<!-- berth:diff --><!--  -->\nquoted")
			}
			for _, push := range []struct {
				values string
				status int
				says   string
			}{
				{"{name: site, replicas: 2}", 0, `(?s)### ✓ .*default/site \| Deployment \| added.*default/web \| Deployment \| removed`},
				{"{name: web, replicas: 3}", 1, `(?s)### ✗ .*default/web \| Deployment \| changed \| 2/2 \| 2/3`},
				{"{name: web, replicas: [", 2, `could not answer`},
			} {
				r.commitValues(push.values)
				status, log := run(r, f)
				posted := f.posted()
				if status != push.status || len(posted) != 1 || !regexp.MustCompile(push.says).MatchString(posted[0]) {
					t.Fatalf("with %s the job exited %d and posted %q\n%s", push.values, status, posted, log)
				}
				if strings.Contains(log, token) {
					t.Errorf("the log holds the token:\n%s", log)
				}
			}
			if worktrees := r.git("worktree", "list"); strings.Count(worktrees, "\n") != 1 {
				t.Errorf("a checkout was left behind:\n%s", worktrees)
			}
		})
	}
}

func TestWhatMainGainedMeanwhileIsNotTheChanges(t *testing.T) {
	r, f := newRepository(t), startForge(t)
	r.git("switch", "main")
	r.commitValues("{name: site, replicas: 1}")
	r.git("switch", "change")
	_, log := r.runAction(f, nil)
	rig.ExpectMentions(t, log, "touches no workload")
}

func TestJobsWithNamesKeepTheirOwnComments(t *testing.T) {
	r, f := newRepository(t), startForge(t)
	for _, name := range []string{"staging", "prod--> @all", "staging"} {
		r.runAction(f, map[string]string{"name": name})
	}
	if posted := f.posted(); len(posted) != 2 || strings.Contains(posted[1], "@all") {
		t.Errorf("posted %q", posted)
	}
}

func TestBothCheckoutsArePreparedAndNeitherSeesTheToken(t *testing.T) {
	r, f := newRepository(t), startForge(t)
	r.commitValues("{name: web, replicas: 1}")
	prepare := "env; helm template chart --values 'in production.yaml' >rendered.yaml"
	status, log := r.runAction(f, map[string]string{"prepare": prepare, "args": "-c nodes.yaml -f rendered.yaml"})
	if status != 0 || !strings.Contains(log, "changed | 2/2 | 1/1") || strings.Contains(log, token) {
		t.Errorf("the job exited %d\n%s", status, log)
	}
}

func TestATokenThatMayNotCommentLeavesTheVerdict(t *testing.T) {
	r, f := newRepository(t), startForge(t)
	f.readOnly = true
	status, log := r.runAction(f, nil)
	if status != 0 || !strings.Contains(log, "could not be posted") || !strings.Contains(log, "Nothing gets worse") {
		t.Errorf("the job exited %d\n%s", status, log)
	}
}

func TestAMissingBaseFailsTheJob(t *testing.T) {
	status, log := newRepository(t).runAction(startForge(t), map[string]string{"base": strings.Repeat("a", 40)})
	if status != 2 || !strings.Contains(log, "fetch-depth: 0") {
		t.Errorf("the job exited %d\n%s", status, log)
	}
}
