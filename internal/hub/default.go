// The model that cate starts from when none is named.

package hub

// Default is DINOv2-small, under the Apache 2.0 licence, at one commit.
const Default = "hf://facebook/dinov2-small@ed25f3a31f01632728cabb09d1542f84ab7b0056"
