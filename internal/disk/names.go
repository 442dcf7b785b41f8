// Names of files and folders.

package disk

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"
)

// MaxName is the most bytes that the usual file systems allow in one name.
const MaxName = 255

// Shorten returns the start of name that fits in limit bytes, without splitting a character.
func Shorten(name string, limit int) string {
	if len(name) <= limit {
		return name
	}
	end := limit
	for end > max(1, limit-utf8.UTFMax+1) && !utf8.RuneStart(name[end]) {
		end--
	}
	return name[:end]
}

// Digest is a short name that differs when any of the parts does.
func Digest(parts ...string) string {
	return fmt.Sprintf("%.6x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

// HasExtension reports whether path ends in one of the extensions, such as ".csv", in any case.
func HasExtension(path string, extensions ...string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(path)))
}
