// Package driver starts and stops containers: through the Docker Engine, or as plain processes.
package driver
