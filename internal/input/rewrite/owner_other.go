//go:build !unix

package rewrite

import "os"

// keepOwner has nothing to do where a new file takes its folder's permissions.
func keepOwner(string, os.FileInfo) {}
