// Names of files and folders.

package disk

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// Digest is a short name that differs when any of the parts does.
func Digest(parts ...string) string {
	return fmt.Sprintf("%.6x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

// HasExtension reports whether path ends in one of the extensions, such as ".csv", in any case.
func HasExtension(path string, extensions ...string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(path)))
}
