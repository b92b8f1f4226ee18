package framedata

// bitString is read and written from the top bit of each byte. Past its end it reads ones, and grows when written.
type bitString struct {
	data []byte
	at   int
}

func (b *bitString) ended() bool { return b.at > 8*len(b.data) }

func (b *bitString) get(width int) (n int) {
	for range width {
		if n = n<<1 | 1; b.at < 8*len(b.data) && b.data[b.at/8]&(0x80>>(b.at%8)) == 0 {
			n--
		}
		b.at++
	}
	return n
}

// golomb reads a number in the code of that name, up to a million or so.
func (b *bitString) golomb() int {
	zeros := 0
	for b.get(1) == 0 {
		zeros++
	}
	rest := b.get(zeros)
	if zeros > 20 {
		return 1 << 20
	}
	return 1<<zeros - 1 + rest
}

func (b *bitString) put(width, n int) {
	for i := width - 1; i >= 0; i-- {
		if b.at == 8*len(b.data) {
			b.data = append(b.data, 0)
		}
		shift := 7 - b.at%8
		b.data[b.at/8] = b.data[b.at/8]&^(1<<shift) | byte(n>>i&1)<<shift
		b.at++
	}
}
