set encoding utf8
set terminal svg size 900,380 dynamic noenhanced font 'sans-serif,12'
set grid ytics lc '#cccccc'; set border 3; set tics nomirror
set key outside right top Left reverse
set style fill solid 0.8 noborder; set boxwidth 0.7
set linetype 1 lc '#0072b2'; set linetype 2 lc '#d55e00'
set linetype 3 lc '#009e73'; set linetype 5 lc '#cc79a7'
