// Progress that is counted in bytes.

package work

import "fmt"

// Downloading is the Stage whose units are bytes.
const Downloading = "downloading"

// Size gives a download's size as the hub's pages do, in millions of bytes.
func Size(bytes int) string { return fmt.Sprintf("%.1f MB", float64(bytes)/1e6) }
