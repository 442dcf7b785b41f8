// The user's cache.

package disk

import (
	"os"
	"path/filepath"
)

// CacheDir is where cate keeps what it can make again: $CATE_CACHE, or a folder in the user's cache.
func CacheDir() (string, error) {
	if dir := os.Getenv("CATE_CACHE"); dir != "" {
		return dir, nil
	}
	user, err := os.UserCacheDir()
	return filepath.Join(user, "cate"), err
}
