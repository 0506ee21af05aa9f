# crc32 f7213924
Küche