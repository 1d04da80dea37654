//go:build integration

package rig

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"testing"

	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
)

// Interceptor sees each request on its way to the API server, which it may or may not pass it to.
type Interceptor func(w http.ResponseWriter, r *http.Request, server http.Handler)

// KubeconfigOf returns the path of a kubeconfig with a service account's token, and so
// with just its permissions. It leads through a proxy, which lasts as long as the test.
func (k *Kubernetes) KubeconfigOf(t testing.TB, namespace, account string, intercept Interceptor) string {
	t.Helper()
	target, err := url.Parse(k.config.Host)
	check(t, err)
	server := httputil.NewSingleHostReverseProxy(target)
	server.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(k.config))
	check(t, err)
	server.FlushInterval, server.ErrorLog = -1, log.New(io.Discard, "", 0)
	// A client of a server that is down sees no answer at all.
	server.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }

	proxy := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { intercept(w, r, server) }))
	proxy.EnableHTTP2, proxy.Config.ErrorLog = true, server.ErrorLog
	proxy.StartTLS()
	t.Cleanup(func() {
		proxy.CloseClientConnections()
		proxy.Close()
	})
	authority, err := cert.EncodeCertificates(proxy.Certificate())
	check(t, err)
	path := filepath.Join(t.TempDir(), "kubeconfig")
	check(t, writeKubeconfig(path, &clientcmdapi.Cluster{Server: proxy.URL, CertificateAuthorityData: authority}, k.tokenOf(t, namespace, account)))
	return path
}
