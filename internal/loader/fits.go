// Whether training will decode each video once, or at every step.

package loader

import "cate/internal/config"

// Fits reports whether a loader with so many CacheBytes keeps the instances' videos decoded.
func Fits(instances []Instance, s config.Settings, cacheBytes int64) bool {
	return newDecoder(instances, neededSide(s), cacheBytes).kept != nil
}
