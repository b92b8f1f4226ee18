package plan

// BarsMark is the number that a chunk's filters log where a frame has picture in the bars that are cut off.
const BarsMark = "730000000000"
