package input

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
	"pgregory.net/rapid"

	"headroom/internal/text/diag"
	"headroom/test/testenv"
)

func TestSpellingsOfOneTable(t *testing.T) {
	want, _, err := NodeTypes([]byte("name,cpu,memory,price\nc8,8,16Gi,0.34\n"))
	if err != nil || want[0].Price != 0.34 || want[0].Status.Capacity.Memory().Value() != 16<<30 {
		t.Fatal(want, err)
	}
	for _, text := range []string{
		"\ufeffPrices, by the hour\r\n\r\nInstance type,vCPUs,Memory (GiB),Network,Price ($/h)\r\nc8, 8, 16 GiB,\"10, or less\",$0.34\r\n,,,,\r\n",
		"sep=;\nNAME;CPU;RAM;Cost\nc8;8;16;0,34 €\nTotal;8;16;0,34 €\n",
		"price\tname\tcpu\tmemory\tspeed\n0.34\tc8\t8000m\t16384Mi\t\n",
		"name,cpu,memory,price\n,-,MiB,$/h\nc8,8,16384,0.34\n",
		"name,cpu (m5),memory (up to),price ($/h),speed (vs m5),billing\nc8,8,16,0.34,1,per second\n",
		"#,name,cpu,memory,price\n# a comment\n#1,c8,8,16,0.34\n",
		"# name,cpu,memory\nname,cpu,memory,price\n#c4,4,8,0.17\nc8,8,16,0.34\n",
		"name,cpu (millicores),memory [TiB],price,speed (%)\nc8,8000,0.015625,0.34,100\n",
		"name,CPU cores,memory_mib,Price per hour in USD\nc8,8,16384,0.34\n",
		"name,cpu (m),memory (MB),price,price per month\nc8,8 vCPUs,16 GB,0.34,248\n",
		"name,cpu,memory,unit,price\nc8,8,\"16,384.0\",MiB,3.4E-01\n",
	} {
		if got, _, err := NodeTypes([]byte(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{
		"name,cpu,memroy,price\na,1,1,1":                                    `line 1: unknown column "memroy"; did you mean "memory"?`,
		"name,cpu,memory,price,reserved_memry\na,1,1,1,1":                   `did you mean "reserved_memory"?`,
		"name,cpu,memory\na,1,1":                                            "there is no column price",
		"name,cpu,memory (Gbit),price\na,1,1,1":                             "cannot be in gbit",
		"name,cpu,memory,price,reserved_cpu (%)\na,8,1,1,5":                 "cannot be in %",
		"name,cpu,memory,price,Speed (GHz)\na,8,1,1,3":                      "cannot be in ghz",
		"name,cpu,memory,price,speed\na,8,1,1,3 GHz":                        "give a ratio",
		"name,cpu,memory,price\na,$8,1,1":                                   "give CPUs",
		"name,cpu,memory,price ($/vCPU)\na,8,1,1":                           "that of the whole",
		"name,cpu,memory,hourly price,monthly price\na,8,1,1,730":           "two columns give the price",
		"name,cpu,memory,price,resources\na,8,1,1,cpu=4":                    "cpu is given twice",
		"name,cpu,memory,price,labels\na,8,1,1,a=b a=c":                     "each key once",
		"name,cpu,memory (GiB per vCPU),price\na,8,2,1":                     "that of the whole",
		"name,cpu,memory (GB x 1000),price\na,8,2,1":                        "cannot be in 1000",
		"name,cpu,memory,price,currency\na,8,1,1,Dollars\nb,8,1,1,Yen":      "in one currency",
		"name,cpu,memory,price,period\na,8,1,1,term\nb,8,1,1,fortnight":     "in one unit",
		"name,cpu,memory,price,billing\na,8,1,1,per second\nb,8,1,1,hourly": "others have a period",
		"name,cpu,memory,price,pods\na,8,1,1,0":                             "above 0",
		"name,cpu,memory,price,currency\na,8,1,1,USD\nb,8,1,1,EUR":          "line 3: the price is \"1\"; that is in EUR, and line 2 in USD",
		"name,cpu,memory (MiB),price\na,8,16.384,3.5":                       "thousands or a fraction",
		"name,cpu,memory,price\n":                                           "no rows",
		"name,cpu,memory,price\n\na,1,1,0,34":                               "line 3 has more cells",
		"name,cpu,memory,price\na,1,1,\"1,200\"":                            "line 2: the price is \"1,200\"; that could be thousands",
		"name,cpu,memory,price\na,1,1,-1":                                   "line 2: the price",
		"name,cpu,memory,price\na,,1,1":                                     "line 2: the cpu",
		"name,cpu,memory,price,reserved_cpu\na,8,16,1,100":                  "line 2: the reserved_cpu",
		"name,cpu,memory,price,resources\na,8,16,1,gpu=1":                   "nvidia.com/gpu",
		"name,cpu,memory,price,threads_per_core\na,8,16,1,.5":               "whole number",
	} {
		if _, _, err := NodeTypes([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestTextAsSpreadsheetsSaveIt(t *testing.T) {
	const header, last = "name;cpu;memory;price\r\n", "médium;4;8;0,17 €"
	for _, text := range []string{header + last, header + strings.Repeat("plain;4;8;0,17\r\n", 200) + last, header + "a;4;8;0,17 €"} {
		for _, saved := range []encoding.Encoding{
			unicode.UTF8, unicode.UTF8BOM, charmap.Windows1252,
			unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
		} {
			data, _ := saved.NewEncoder().Bytes([]byte(text))
			types, _, err := NodeTypes(data)
			if err != nil || types[len(types)-1].Price != 0.17 || !strings.Contains(text, "\n"+types[len(types)-1].Name+";") {
				t.Errorf("%v, %d bytes: %v", saved, len(data), err)
			}
		}
	}
}

// prices reads a sheet that has a row for each cell.
func prices(separator, title string, cells ...string) (read []float64, notes []diag.Notice, err error) {
	text := strings.Join([]string{"name", "cpu", "memory", title}, separator)
	for _, cell := range cells {
		text += "\n" + strings.Join([]string{"a", "8", "16", `"` + cell + `"`}, separator)
	}
	types, notes, err := NodeTypes([]byte(text))
	for _, t := range types {
		read = append(read, math.Round(t.Price*1e6)/1e6)
	}
	return read, notes, err
}

func TestPrices(t *testing.T) {
	for _, c := range []struct{ separator, title, cells, want string }{
		{",", "price", "0.34|1.248", "[0.34 1.248]"},
		{",", "price", "1.248|2.496", "[1.248 2.496]"},
		{";", "price", "0.34|1.248", "[0.34 1.248]"},
		{";", "price", "1,248|2", "[1.248 2]"},
		{",", "price", "0,34|1,248", "[0.34 1.248]"},
		{";", "price", "2.480,50|1.240", "[2480.5 1240]"},
		{",", "price", "$2,480.50|$1,240|1,24,000", "[2480.5 1240 124000]"},
		{";", "price", "1\u202f240,50 €|1'240.50|EUR 3", "[1240.5 1240.5 3]"},
		{";", "price", "620,50|1.240", "thousands or a fraction, so write 1240 or 1.2400"},
		{",", "price", "620 €|1.240 €", "thousands or a fraction"},
		{"\t", "price", "620|1.240", "thousands or a fraction"},
		{";", "price", "620|1,240", "thousands or a fraction"},
		{";", "price", "1.240", "thousands or a fraction"},
		{",", "price", "1k €|1.240 €", "thousands or a fraction"},
		{",", "price", "980.5|1.240", "thousands or a fraction"},
		{",", "price", "980.5|0.5|1.240", "[980.5 0.5 1.24]"},
		{",", "price ($'000)", "0.6|1.3k|$2", "[0.6 1.3 2]"},
		{",", "price", "1.2.3", "give a number"},
		{",", "price", "1 2", "give a number"},
		{",", "price", "$600|$1.3k|1.3K$|$0.002M", "[600 1300 1300 2000]"},
		{",", "price (k$)", "0.6|1.3k", "[0.6 1.3]"},
		{",", "price", "600 kr|700", "[600 700]"},
		{",", "price", "$600|1.3 grand", "in one unit"},
		{",", "price", "$0.34|17¢", "[0.34 0.17]"},
		{",", "price (cents)", "34|$0.50", "[34 50]"},
		{",", "price ($ per 3 years)", "300|200/year", "[100 200] converted"},
		{",", "price", "$73/month|$0.34/hour|$876 per year|$2.40 a day", "[0.1 0.34 0.1 0.1] converted"},
		{",", "price", "$73 monthly|$146/mo", "[73 146]"},
		{",", "price ($/h)", "0.34|73/month", "[0.34 0.1] converted"},
		{",", "Monthly cost", "73|0.34/h", "[0.1 0.34] converted"},
		{",", "price", "0.34|73/month", "line 2: the price is \"0.34\"; others have a period"},
		{",", "price", "$1/h|$73/M", "in one unit"},
		{",", "price", "$5|5 USD|US$5|5", "[5 5 5 5]"},
		{",", "price (CAD)", "$5|5", "[5 5]"},
		{",", "price", "$5|€5", "in EUR, and line 2 in USD"},
		{",", "price", "$5|$5 CAD", "in CAD, and line 2 in USD"},
		{",", "price (EUR)", "5|£5", "in GBP, and line 2 in EUR"},
	} {
		read, notes, err := prices(c.separator, c.title, strings.Split(c.cells, "|")...)
		got := fmt.Sprint(read) + strings.Repeat(" converted", len(notes))
		if err != nil && !strings.Contains(err.Error(), c.want) || err == nil && got != c.want {
			t.Errorf("%s %s: got %s, %v; want %s", c.title, c.cells, got, err, c.want)
		}
	}
}

func TestColumnsThatQualifyAPrice(t *testing.T) {
	for _, c := range []struct{ header, a, b, want string }{
		{"price,term", "1,hourly", "1460,monthly", "[1 2]"},
		{"price,Billing interval", "1,Hour", "1460,Month", "[1 2]"},
		{"price ($/h),term", "1,On-Demand", "2,3yr reserved", "[1 2]"},
		{"price,term", "1,1 year", "2,3 years", "in one unit"},
		{"price,term", "1,spot", "2,on demand", "[1 2]"},
		{"price,term", "1,hourly", "2,fortnightly", "in one unit"},
		{"price,unit", "1,per hour", "2,per vCPU hour", "of the whole"},
		{"price,unit", "1,core-hour", "2,core-hour", "of the whole"},
		{"price,price_unit", "1,USD", "200,cents", "[1 2]"},
		{"price (cents),price_unit", "1,USD", "200,", "[100 200]"},
		{"price (cents),currency", "1,USD", "200,USD", "[1 200]"},
		{"price,price_unit", "1,USD", "200,pennies", "in one unit"},
		{"price,period", "1,1 year", "3,1.5 years", "[1 2]"},
		{"price,period", "1,half-year", "4,year", "[1 2]"},
		{"price,period", "1,month", "4,every other month", "in one unit"},
	} {
		types, _, err := NodeTypes([]byte("name,cpu,memory," + c.header + "\na,8,16," + c.a + "\n#2 big,8,16," + c.b))
		var got []float64
		for _, n := range types {
			got = append(got, math.Round(n.Price*1e6)/1e6)
		}
		if err != nil && !strings.Contains(err.Error(), c.want) || err == nil && fmt.Sprint(got) != c.want {
			t.Errorf("%v: got %v, %v", c, got, err)
		}
	}
}

func TestThroughputsAndUnitsBesideTheirColumn(t *testing.T) {
	all, notes, err := Shapes([]byte("cpu,memory,throughput\n1,1,20 fps\n2,2,1.2k frames/min\n"))
	if err != nil || all[0].Throughput != 20 || all[1].Throughput != 20 || len(notes) != 1 {
		t.Errorf("got %v, %q, %v", all, notes, err)
	}
	if all, _, err = Shapes([]byte("cpu,memory,throughput\n1,1,20 fps\n2,2,36\n")); err != nil || all[1].Throughput != 36 {
		t.Errorf("got %v, %v", all, err)
	}
	types, _, err := NodeTypes([]byte("name,cpu,memory,price,Billing,Reserved memory MB\na,8,16,73,Monthly,1024\nb,8,16,1,Hourly,0\n"))
	if err != nil || math.Abs(types[0].Price-0.1) > 1e-9 || types[0].Status.Allocatable.Memory().Value() != 15<<30 {
		t.Errorf("got %+v, %v", types, err)
	}
}

// A column has one format, in its language's way. With a fraction other than three digits long, no number is in doubt.
func TestAColumnInAnyLanguageIsReadRightlyOrRefused(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		printer := message.NewPrinter(language.MustParse(rapid.SampledFrom(strings.Fields("en de fr de-CH en-IN sv pt-BR")).Draw(t, "language")))
		places := rapid.SampledFrom([]int{0, 1, 2, 4}).Draw(t, "places")
		want, cells := []float64{620}, []string{}
		for _, n := range rapid.SliceOfN(rapid.IntRange(1, 30_000_000), 1, 4).Draw(t, "prices") {
			want = append(want, float64(n)/math.Pow10(places))
		}
		for _, price := range want {
			cells = append(cells, printer.Sprintf(fmt.Sprintf("%%.%df", places), price))
		}
		got, _, err := prices(rapid.SampledFrom([]string{",", ";", "\t"}).Draw(t, "separator"), "price", cells...)
		if err == nil && !slices.Equal(got, want) || err != nil && (places > 0 || !strings.Contains(err.Error(), "thousands or a fraction")) {
			t.Fatalf("%q: got %v, %v", cells, got, err)
		}
	})
}
