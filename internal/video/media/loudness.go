package media

// Levelling is how a track of audio is brought to a loudness.
type Levelling struct {
	// Loudness, in LUFS, and Peak, in dBTP, are what the source was measured at. Silent says that there was nothing to measure.
	Loudness float64 `json:"lufs"`
	Peak     float64 `json:"dbtp"`
	Silent   bool    `json:"silent,omitempty"`
	// Gain is in decibels. Ceiling, if set, is where a limiter then holds the true peaks.
	Gain    float64  `json:"gain_db"`
	Ceiling *float64 `json:"ceiling_dbtp,omitempty"`
	// Reached and ReachedPeak are what the encoded track was measured at.
	Reached     float64 `json:"reached_lufs"`
	ReachedPeak float64 `json:"reached_dbtp"`
}
