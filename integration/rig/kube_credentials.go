//go:build integration

package rig

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// Files in the control plane's folder.
const (
	servingCert           = "serving.crt"
	servingKey            = "serving.key"
	accountsKey           = "accounts.key"
	tokenFile             = "tokens.csv"
	adminKubeconfig       = "kubeconfig"
	schedulerKubeconfig   = "scheduler.kubeconfig"
	controllersKubeconfig = "controllers.kubeconfig"
)

var identities = []struct{ kubeconfig, user, group string }{
	{adminKubeconfig, "admin", "system:masters"},
	{schedulerKubeconfig, "system:kube-scheduler", "system:authenticated"},
	{controllersKubeconfig, "system:kube-controller-manager", "system:authenticated"},
}

func (k *Kubernetes) writeKeys() error {
	certificate, key, err := cert.GenerateSelfSignedCertKey(loopback, nil, nil)
	if err != nil {
		return err
	}
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(k.path(servingCert), certificate, 0o600),
		os.WriteFile(k.path(servingKey), key, 0o600),
		os.WriteFile(k.path(accountsKey), signingKey, 0o600),
	)
}

func (k *Kubernetes) writeIdentities(server string) error {
	var tokens strings.Builder
	for _, identity := range identities {
		token := rand.Text()
		fmt.Fprintf(&tokens, "%s,%s,%[2]s,%s\n", token, identity.user, identity.group)
		cluster := &clientcmdapi.Cluster{Server: server, CertificateAuthority: k.path(servingCert)}
		if err := writeKubeconfig(k.path(identity.kubeconfig), cluster, token); err != nil {
			return err
		}
	}
	return os.WriteFile(k.path(tokenFile), []byte(tokens.String()), 0o600)
}

func writeKubeconfig(path string, cluster *clientcmdapi.Cluster, token string) error {
	config := clientcmdapi.NewConfig()
	config.Clusters["test"], config.AuthInfos["test"] = cluster, &clientcmdapi.AuthInfo{Token: token}
	config.Contexts["test"] = &clientcmdapi.Context{Cluster: "test", AuthInfo: "test"}
	config.CurrentContext = "test"
	return clientcmd.WriteToFile(*config, path)
}

func (k *Kubernetes) tokenOf(t testing.TB, namespace, account string) string {
	t.Helper()
	issued, err := k.Client.CoreV1().ServiceAccounts(namespace).CreateToken(t.Context(), account, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	check(t, err)
	return issued.Status.Token
}
