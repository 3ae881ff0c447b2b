cat inputs/word.txt
