# Turns commands.tsv into initialisers of struct gpu_command.
/^#/ { next }
{
	groups = 0
	for (i = split($4, names, ","); i > 0; i--)
		if (names[i] != "-")
			groups = groups " | GPU_GROUP_BIT(GPU_GROUP_" toupper(names[i]) ")"
	printf "{ GPU_KIND_%s, %s, %s, \"%s\" },\n", toupper($1), $2, groups, $3
}
