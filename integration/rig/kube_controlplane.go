//go:build integration

package rig

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

const loopback = "127.0.0.1"

// Kubernetes is a real control plane whose nodes exist only as objects. Its etcd has no
// authentication, so any local user can reach it.
type Kubernetes struct {
	// Client acts as the administrator.
	Client kubernetes.Interface

	parts       Parts
	config      *rest.Config
	etcd        string
	apiPort     int
	dir         string
	daemons     daemons
	stopKubelet func()
	dead        nodeSet
}

// Parts are what runs besides etcd and the API server.
type Parts struct {
	Controllers, Scheduler, Kubelet bool
	// ServerFlags are added to the API server's, and ControllerFlags to the controller manager's.
	ServerFlags, ControllerFlags []string
}

// StartKubernetes takes several seconds, so share the result and Reset it between cases.
func StartKubernetes() (*Kubernetes, error) {
	return StartKubernetesWith(Parts{Controllers: true, Scheduler: true, Kubelet: true})
}

// StartKubernetesWith starts only some of a cluster.
func StartKubernetesWith(parts Parts) (*Kubernetes, error) {
	if err := requirePrograms("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "berth-kube-")
	if err != nil {
		return nil, err
	}
	k := &Kubernetes{parts: parts, dir: dir, stopKubelet: func() {}}
	if err := k.start(); err != nil {
		return nil, errors.Join(err, k.Stop())
	}
	return k, nil
}

// Stop ends the control plane and removes its files.
func (k *Kubernetes) Stop() error {
	k.stopKubelet()
	k.daemons.stop()
	return os.RemoveAll(k.dir)
}

// Kubeconfig returns the path of the administrator's kubeconfig.
func (k *Kubernetes) Kubeconfig() string { return k.path(adminKubeconfig) }

func (k *Kubernetes) path(name string) string { return filepath.Join(k.dir, name) }

func (k *Kubernetes) start() error {
	ports, err := freePorts(3)
	if err != nil {
		return err
	}
	k.etcd, k.apiPort = localURL("http", ports[0]), ports[2]
	if err := errors.Join(k.writeKeys(), k.writeIdentities(localURL("https", k.apiPort))); err != nil {
		return err
	}
	if err := k.connect(); err != nil {
		return err
	}
	if err := errors.Join(k.startEtcd(k.etcd, localURL("http", ports[1])), k.startAPIServer()); err != nil {
		return err
	}
	if err := k.daemons.await("the API server", k.apiServerReady); err != nil {
		return err
	}
	if k.parts.Scheduler {
		if err := k.startScheduler(); err != nil {
			return err
		}
	}
	if k.parts.Kubelet {
		k.stopKubelet = startKubelet(k.Client, &k.dead)
	}
	if !k.parts.Controllers {
		return nil
	}
	if err := k.startControllers(); err != nil {
		return err
	}
	return k.daemons.await("the controllers", k.controllersReady)
}

func (k *Kubernetes) connect() error {
	file, err := clientcmd.LoadFromFile(k.Kubeconfig())
	if err != nil {
		return err
	}
	k.config, err = clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig()
	if err != nil {
		return err
	}
	k.config.QPS = -1
	k.config.WarningHandler = rest.NoWarnings{}
	k.config.Proxy = func(*http.Request) (*url.URL, error) { return nil, nil }
	k.Client, err = kubernetes.NewForConfig(k.config)
	return err
}

// RestartAPIServer kills it, calls a function while it is down, and starts it again.
func (k *Kubernetes) RestartAPIServer(t testing.TB, meanwhile func()) {
	t.Helper()
	i := slices.IndexFunc(k.daemons, func(d *daemon) bool { return d.name == "kube-apiserver" })
	k.daemons[i : i+1].stop()
	k.daemons = slices.Delete(k.daemons, i, i+1)
	defer func() {
		check(t, k.startAPIServer())
		check(t, k.daemons.await("the API server", k.apiServerReady))
	}()
	meanwhile()
}

func (k *Kubernetes) launch(program string, flags ...string) error {
	_, err := k.daemons.start(program, k.dir, exec.Command(program, flags...))
	return err
}

func (k *Kubernetes) startEtcd(client, peer string) error {
	return k.launch("etcd",
		"--data-dir="+k.path("etcd"), "--unsafe-no-fsync",
		"--listen-client-urls="+client, "--advertise-client-urls="+client,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)
}

func (k *Kubernetes) startAPIServer() error {
	// This plugin gives new nodes a taint that only the node lifecycle controller lifts.
	disabled := "TaintNodesByCondition"
	if !k.parts.Controllers {
		disabled += ",ServiceAccount"
	}
	return k.launch("kube-apiserver", append([]string{
		"--bind-address=" + loopback, "--secure-port=" + strconv.Itoa(k.apiPort), "--etcd-servers=" + k.etcd,
		"--tls-cert-file=" + k.path(servingCert), "--tls-private-key-file=" + k.path(servingKey),
		// A loopback address may be advertised only with the reconciler off.
		"--advertise-address=" + loopback, "--endpoint-reconciler-type=none",
		"--authorization-mode=RBAC", "--token-auth-file=" + k.path(tokenFile),
		"--service-account-issuer=" + localURL("https", k.apiPort),
		"--service-account-key-file=" + k.path(accountsKey), "--service-account-signing-key-file=" + k.path(accountsKey),
		"--service-cluster-ip-range=10.96.0.0/16", "--allow-privileged",
		"--disable-admission-plugins=" + disabled,
	}, k.parts.ServerFlags...)...)
}

func (k *Kubernetes) startControllers() error {
	return k.launch("kube-controller-manager", append([]string{
		"--kubeconfig=" + k.path(controllersKubeconfig), "--secure-port=0", "--leader-elect=false",
		"--use-service-account-credentials", "--kube-api-qps=500", "--kube-api-burst=500",
		"--root-ca-file=" + k.path(servingCert), "--flex-volume-plugin-dir=" + k.path("volume-plugins"),
		// One would declare the silent nodes dead. The other would make a test depend on the time of day.
		"--controllers=*,-node-lifecycle-controller,-cronjob-controller",
	}, k.parts.ControllerFlags...)...)
}

// schedulerConfig takes a kubeconfig. It shortens the back-off as far as it goes.
const schedulerConfig = `apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: %q, qps: 500, burst: 500}
leaderElection: {leaderElect: false}
podMaxBackoffSeconds: 1
`

// The scheduler needs no readiness check: Settle waits for its verdict on every pod.
func (k *Kubernetes) startScheduler() error {
	config := k.path("scheduler.yaml")
	if err := os.WriteFile(config, fmt.Appendf(nil, schedulerConfig, k.path(schedulerKubeconfig)), 0o600); err != nil {
		return err
	}
	return k.launch("kube-scheduler", "--config="+config, "--secure-port=0")
}

func (k *Kubernetes) apiServerReady() error {
	return k.Client.Discovery().RESTClient().Get().AbsPath("/readyz").Timeout(patience).Do(context.Background()).Error()
}

func (k *Kubernetes) controllersReady() error {
	_, err := k.Client.CoreV1().ServiceAccounts(metav1.NamespaceDefault).Get(context.Background(), "default", metav1.GetOptions{})
	return err
}

func localURL(scheme string, port int) string {
	return scheme + "://" + net.JoinHostPort(loopback, strconv.Itoa(port))
}

// freePorts holds each port until it has them all, so that they differ.
func freePorts(count int) ([]int, error) {
	var ports []int
	for range count {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(loopback)})
		if err != nil {
			return nil, err
		}
		defer func() { _ = listener.Close() }()
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports, nil
}
