// This file has the labels of the time-shift probe.

package measure

import (
	"fmt"
	"math"
)

// Shifts are rounded to buckets of bucketTicks, and clamped to farthestBucket buckets on either side of 0.
const bucketTicks, farthestBucket = 6, 5

// ShiftBucket is the class of a signed distance in ticks. A tie goes to the even bucket, as in PyTorch's round.
func ShiftBucket(ticks int) int {
	bucket := int(math.RoundToEven(float64(ticks) / bucketTicks))
	return min(max(bucket, -farthestBucket), farthestBucket) + farthestBucket
}

// ShiftBuckets names the classes by the shift at their centres.
func ShiftBuckets() (names []string) {
	for bucket := -farthestBucket; bucket <= farthestBucket; bucket++ {
		names = append(names, fmt.Sprint(bucket*bucketTicks))
	}
	return names
}

// CommonestShare is the accuracy of always guessing the commonest label.
func CommonestShare(labels []int) float64 {
	counts := map[int]int{}
	most := 0
	for _, label := range labels {
		counts[label]++
		most = max(most, counts[label])
	}
	return percent(most, len(labels))
}
