package kube

import "sync/atomic"

// AllocatorMissed is set once a build without upstream's device allocator has needed it. Its answers then count for nothing.
// Only the first WebAssembly engine is built so, and it hands over to the second.
var AllocatorMissed atomic.Bool
