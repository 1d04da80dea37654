//go:build !unix

package cli

import "os"

// keepOwner has nothing to do where a new file takes its folder's permissions.
func keepOwner(string, os.FileInfo) {}
