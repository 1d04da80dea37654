package client

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/berth-scheduler/berth/internal/input/live"
	"github.com/docker/cli/cli/config"
	dockercontext "github.com/docker/cli/cli/context"
	"github.com/docker/cli/cli/context/docker"
	"github.com/docker/cli/cli/context/store"
	"github.com/docker/cli/opts"
	moby "github.com/moby/moby/client"
)

const defaultContext = "default"

// Find locates a Docker host as the docker client does. With no host given, that is
// DOCKER_HOST, else DOCKER_CONTEXT, else the current context, else the local socket.
func Find(host string) (live.Cluster, error) {
	endpoint, contextName, err := dockerEndpoint(cmp.Or(host, os.Getenv(moby.EnvOverrideHost)))
	if err != nil {
		return nil, live.Unavailable("cannot use Docker's settings: %v", err)
	}
	name := "Docker Swarm at " + live.WithoutCredentials(endpoint.Host)
	if contextName != defaultContext {
		name += fmt.Sprintf(" (context %s)", contextName)
	}
	options, err := endpoint.ClientOpts()
	if err != nil {
		return nil, live.Unavailable("cannot use the settings for %s: %v", name, err)
	}
	engine, err := moby.New(append(options, moby.WithUserAgent("berth"))...)
	if err != nil {
		return nil, live.Unavailable("cannot use the settings for %s: %v", name, err)
	}
	return &swarm{name: name, client: engine, overSSH: strings.HasPrefix(endpoint.Host, "ssh://")}, nil
}

func dockerEndpoint(host string) (endpoint docker.Endpoint, contextName string, err error) {
	if host == "" {
		contextName = os.Getenv("DOCKER_CONTEXT")
	}
	if host == "" && contextName == "" {
		// Docker carries on past a broken file, but that could mean reading the wrong swarm.
		file, err := config.Load(config.Dir())
		if err != nil {
			return endpoint, "", err
		}
		contextName = file.CurrentContext
	}
	contextName = cmp.Or(contextName, defaultContext)
	if contextName == defaultContext {
		endpoint, err = endpointOfHost(host)
	} else {
		endpoint, err = endpointOfContext(contextName)
	}
	return endpoint, contextName, err
}

func endpointOfContext(name string) (docker.Endpoint, error) {
	contexts := store.New(config.ContextStoreDir(), store.NewConfig(nil,
		store.EndpointTypeGetter(docker.DockerEndpoint, func() any { return &docker.EndpointMeta{} })))
	metadata, err := contexts.GetMetadata(name)
	if err != nil {
		return docker.Endpoint{}, err
	}
	meta, err := docker.EndpointFromContext(metadata)
	if err != nil {
		return docker.Endpoint{}, err
	}
	return docker.WithTLSData(contexts, name, meta)
}

// endpointOfHost takes TLS settings from the environment.
func endpointOfHost(host string) (endpoint docker.Endpoint, err error) {
	verify := os.Getenv(moby.EnvTLSVerify) != ""
	secure := verify || os.Getenv("DOCKER_TLS") != ""
	endpoint.Host, err = opts.ParseHost(secure, host)
	if err != nil || !secure {
		return endpoint, err
	}
	folder := cmp.Or(os.Getenv(moby.EnvOverrideCertPath), config.Dir())
	ifPresent := func(name string) string {
		path := filepath.Join(folder, name)
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			return ""
		}
		return path
	}
	authority := ""
	if verify {
		authority = filepath.Join(folder, "ca.pem")
	}
	endpoint.SkipTLSVerify = !verify
	endpoint.TLSData, err = dockercontext.TLSDataFromFiles(authority, ifPresent("cert.pem"), ifPresent("key.pem"))
	return endpoint, err
}
