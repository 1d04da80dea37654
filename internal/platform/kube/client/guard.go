package client

import (
	"context"
	"errors"
	"net"

	"k8s.io/client-go/rest"
)

// Guarded returns a second connection, which asks at the last moment before it sends any
// bytes. That covers the client's own retries, and requests that queue for the socket.
func (a *API) Guarded(allow func() error) (*API, error) {
	config := *a.config
	config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := a.config.Dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		// Closing then discards what is unsent, which the kernel would deliver once a broken network heals.
		if err := conn.(*net.TCPConn).SetLinger(0); err != nil {
			return nil, errors.Join(err, conn.Close())
		}
		return guardedConn{conn, allow}, nil
	}
	client, err := rest.UnversionedRESTClientFor(&config)
	return &API{name: a.name, config: &config, client: client}, err
}

type guardedConn struct {
	net.Conn
	allow func() error
}

func (c guardedConn) Write(data []byte) (int, error) {
	if err := c.allow(); err != nil {
		_ = c.Close() // it may be closed already
		return 0, err
	}
	return c.Conn.Write(data)
}
