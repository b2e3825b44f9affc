#include "policy/document.h"

#include <string.h>

#include "policy/index.h"
#include "policy/source.h"

#define cleanup_event CLEANUP(yaml_event_delete)

/* Aliases share nodes, so everything is owned by the document and freed with it. */
struct block {
	struct block *next;
	max_align_t data[];
};

struct document {
	struct block *blocks;
	const struct node *root;
};

/* The size of a part of the tree, were its aliases written out. */
struct weight {
	size_t nodes;
	size_t bytes;
};

struct anchor {
	const struct node *node; /* NULL until its end has been read */
	struct weight weight;
	unsigned int height;
};

struct builder {
	struct report *report;
	const char *text;
	yaml_parser_t parser;
	struct document *document;
	struct index anchors;
	struct weight weight;
	size_t aliases;
	unsigned int deepest; /* within the node being read */
};

struct node_list {
	const struct node **items;
	size_t count;
	size_t capacity;
};

static int read_node(struct builder *builder, const yaml_event_t *event, unsigned int depth,
		     const struct node **ret);

static void node_list_clear(struct node_list *list)
{
	free((void *)list->items);
}

static int node_list_add(struct node_list *list, const struct node *node)
{
	if (list->count == list->capacity) {
		size_t capacity = 2 * list->capacity + 8;
		void *items = reallocarray((void *)list->items, capacity, sizeof(void *));

		if (!items)
			return -ENOMEM;
		list->items = (const struct node **)items;
		list->capacity = capacity;
	}
	list->items[list->count++] = node;
	return 0;
}

/* Returns a copy that lasts as long as the document. */
static void *keep(struct builder *builder, const void *data, size_t size)
{
	struct block *block = malloc(sizeof(*block) + size);

	if (!block)
		return NULL;
	block->next = builder->document->blocks;
	builder->document->blocks = block;
	return size > 0 ? memcpy(block->data, data, size) : block->data;
}

static int next_event(struct builder *builder, yaml_event_t *event)
{
	yaml_event_delete(event);
	if (!yaml_parser_parse(&builder->parser, event))
		return source_explain(builder->report, builder->text, &builder->parser);
	return 0;
}

static int add_weight(struct builder *builder, struct mark mark, struct weight weight)
{
	builder->weight.nodes += weight.nodes;
	builder->weight.bytes += weight.bytes;
	if (builder->weight.nodes > POLICY_NODES_MAX)
		return report_fail(
			builder->report, mark,
			"more than the limit of %d keys and values, with aliases expanded",
			POLICY_NODES_MAX);
	if (builder->weight.bytes > POLICY_EXPANDED_MAX)
		return report_fail(builder->report, mark,
				   "more than the limit of %d MiB of text, with aliases expanded",
				   POLICY_EXPANDED_MAX >> 20);
	return 0;
}

static int reach_depth(struct builder *builder, struct mark mark, unsigned int depth)
{
	if (depth > POLICY_NESTING_MAX)
		return report_fail(builder->report, mark,
				   "nested deeper than the depth limit of %d levels",
				   POLICY_NESTING_MAX);
	if (depth > builder->deepest)
		builder->deepest = depth;
	return 0;
}

/* A tag such as !include or !!binary would change a value's meaning if it were ignored. */
static int check_tag(struct builder *builder, struct mark mark, const yaml_char_t *tag)
{
	static const char *const harmless[] = {
		"!",
		YAML_STR_TAG,
		YAML_INT_TAG,
		YAML_FLOAT_TAG,
		YAML_BOOL_TAG,
		YAML_NULL_TAG,
		YAML_SEQ_TAG,
		YAML_MAP_TAG,
		"tag:yaml.org,2002:merge",
	};

	if (!tag)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(harmless); i++)
		if (strcmp((const char *)tag, harmless[i]) == 0)
			return 0;
	return report_fail(builder->report, mark, "the YAML tag %s has no meaning in a policy",
			   QUOTE((const char *)tag));
}

static int read_alias(struct builder *builder, const yaml_event_t *event, unsigned int depth,
		      struct node *node)
{
	const char *name = (const char *)event->data.alias.anchor;
	const struct anchor *anchor = index_find(&builder->anchors, name);
	struct mark mark = node->mark;
	int r;

	if (++builder->aliases > POLICY_ALIASES_MAX)
		return report_fail(builder->report, mark, "more than the limit of %d aliases",
				   POLICY_ALIASES_MAX);
	if (!anchor)
		return report_fail(builder->report, mark,
				   "no anchor named %s comes before this alias", QUOTE(name));
	if (!anchor->node)
		return report_fail(
			builder->report, mark,
			"the alias %s is inside its own anchor, and would expand without limit",
			QUOTE(name));
	r = reach_depth(builder, mark, depth + anchor->height);
	if (r < 0)
		return r;
	*node = *anchor->node;
	node->mark = mark;
	return add_weight(builder, mark, anchor->weight);
}

static int read_scalar(struct builder *builder, const yaml_event_t *event, struct node *node)
{
	const char *text = (const char *)event->data.scalar.value;
	const char *tag = (const char *)event->data.scalar.tag;
	size_t len = event->data.scalar.length;
	bool null_word = len == 0 || strcmp(text, "~") == 0 || strcasecmp(text, "null") == 0;

	if (strlen(text) != len)
		return report_fail(builder->report, node->mark, "a NUL character in a value");
	node->plain = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
	if (null_word && (tag ? strcmp(tag, YAML_NULL_TAG) == 0 : node->plain))
		node->kind = NODE_NULL;
	else
		node->kind = NODE_SCALAR;
	node->text = keep(builder, text, len + 1);
	if (!node->text)
		return -ENOMEM;
	return add_weight(builder, node->mark, (struct weight){ 1, len });
}

static int add_pair(struct node_list *pairs, const struct node *const *pair)
{
	int r = node_list_add(pairs, pair[0]);

	return r < 0 ? r : node_list_add(pairs, pair[1]);
}

/* Adds the pairs whose keys are new, from the value of a merge key. Earlier sources win. */
static int merge(struct builder *builder, const struct node *value, struct index *keys,
		 struct node_list *pairs)
{
	const struct node *const *sources = value->kind == NODE_LIST ? value->items : &value;
	size_t count = value->kind == NODE_LIST ? value->count : 1;

	for (size_t i = 0; i < count; i++) {
		const struct node *source = sources[i];

		if (source->kind != NODE_MAP)
			return report_fail(
				builder->report, source->mark,
				"\"<<\" merges a mapping, such as *defaults, or a list of them");
		for (size_t j = 0; j < source->count; j += 2) {
			const struct node *key = source->items[j];
			/* Charged again, or nested merges would repeat this work for free. */
			int r = add_weight(builder, source->mark,
					   (struct weight){ 1, strlen(key->text) });

			if (r < 0)
				return r;
			if (index_find(keys, key->text))
				continue;
			r = index_set(keys, key->text, key);
			if (r == 0)
				r = add_pair(pairs, &source->items[j]);
			if (r < 0)
				return r;
		}
	}
	return 0;
}

static int resolve_pairs(struct builder *builder, const struct node_list *written,
			 struct node_list *pairs)
{
	cleanup_index struct index keys = {};
	const struct node *merged = NULL;

	for (size_t i = 0; i + 1 < written->count; i += 2) {
		const struct node *key = written->items[i];
		const struct node *first = index_find(&keys, key->text);
		int r;

		if (key->kind == NODE_LIST || key->kind == NODE_MAP)
			return report_fail(
				builder->report, key->mark,
				"a key must be a word, not a list or a mapping; is this an unfilled template?");
		if (first)
			return report_fail(builder->report, key->mark,
					   "duplicate key %s, repeated from line %u",
					   QUOTE(key->text), first->mark.line);
		r = index_set(&keys, key->text, key);
		if (r < 0)
			return r;
		if (key->plain && strcmp(key->text, "<<") == 0)
			merged = written->items[i + 1];
		else
			r = add_pair(pairs, &written->items[i]);
		if (r < 0)
			return r;
	}
	return merged ? merge(builder, merged, &keys, pairs) : 0;
}

static int read_collection(struct builder *builder, unsigned int depth, struct node *node)
{
	CLEANUP(node_list_clear) struct node_list written = {};
	CLEANUP(node_list_clear) struct node_list pairs = {};
	cleanup_event yaml_event_t event = {};
	const struct node_list *items = &written;
	int r;

	r = reach_depth(builder, node->mark, depth);
	if (r == 0)
		r = add_weight(builder, node->mark, (struct weight){ 1, 0 });
	while (r == 0) {
		const struct node *item = NULL;

		r = next_event(builder, &event);
		if (r < 0 || event.type == YAML_SEQUENCE_END_EVENT ||
		    event.type == YAML_MAPPING_END_EVENT)
			break;
		r = read_node(builder, &event, depth, &item);
		if (r == 0)
			r = node_list_add(&written, item);
	}
	if (r == 0 && node->kind == NODE_MAP) {
		r = resolve_pairs(builder, &written, &pairs);
		items = &pairs;
	}
	if (r < 0)
		return r;

	node->count = items->count;
	node->items = (const struct node *const *)keep(builder, (const void *)items->items,
						       items->count * sizeof(void *));
	return node->items ? 0 : -ENOMEM;
}

static int open_anchor(struct builder *builder, const char *name, struct anchor **ret)
{
	const char *kept_name = keep(builder, name, strlen(name) + 1);

	*ret = keep(builder, &(struct anchor){}, sizeof(struct anchor));
	if (!kept_name || !*ret)
		return -ENOMEM;
	return index_set(&builder->anchors, kept_name, *ret);
}

/* Reads the node that the event starts. depth is the number of collections around it. */
static int read_node(struct builder *builder, const yaml_event_t *event, unsigned int depth,
		     const struct node **ret)
{
	struct node node = { .mark = source_mark(event->start_mark), .text = "" };
	const yaml_char_t *name = NULL, *tag = NULL;
	struct weight before = builder->weight;
	unsigned int deepest = builder->deepest;
	struct anchor *anchor = NULL;
	int r;

	if (event->type == YAML_SCALAR_EVENT) {
		name = event->data.scalar.anchor;
		tag = event->data.scalar.tag;
	} else if (event->type == YAML_SEQUENCE_START_EVENT) {
		name = event->data.sequence_start.anchor;
		tag = event->data.sequence_start.tag;
		node.kind = NODE_LIST;
	} else if (event->type == YAML_MAPPING_START_EVENT) {
		name = event->data.mapping_start.anchor;
		tag = event->data.mapping_start.tag;
		node.kind = NODE_MAP;
	}
	r = check_tag(builder, node.mark, tag);
	if (r == 0 && name)
		r = open_anchor(builder, (const char *)name, &anchor);
	if (r < 0)
		return r;

	builder->deepest = depth;
	if (event->type == YAML_ALIAS_EVENT)
		r = read_alias(builder, event, depth, &node);
	else if (event->type == YAML_SCALAR_EVENT)
		r = read_scalar(builder, event, &node);
	else
		r = read_collection(builder, depth + 1, &node);
	if (r < 0)
		return r;
	*ret = keep(builder, &node, sizeof(node));
	if (!*ret)
		return -ENOMEM;

	if (anchor)
		*anchor = (struct anchor){
			.node = *ret,
			.weight = { builder->weight.nodes - before.nodes,
				    builder->weight.bytes - before.bytes },
			.height = builder->deepest - depth,
		};
	if (deepest > builder->deepest)
		builder->deepest = deepest;
	return 0;
}

/* Documents with nothing in them are skipped: templates often leave a "---" at either end. */
static int read_stream(struct builder *builder)
{
	struct document *document = builder->document;
	cleanup_event yaml_event_t event = {};

	while (event.type != YAML_STREAM_END_EVENT) {
		struct mark start;
		int r = next_event(builder, &event);

		if (r < 0)
			return r;
		if (event.type != YAML_DOCUMENT_START_EVENT)
			continue;
		start = source_mark(event.start_mark);
		r = next_event(builder, &event);
		if (r < 0)
			return r;
		if (event.type == YAML_SCALAR_EVENT && event.data.scalar.length == 0)
			continue;
		if (document->root)
			return report_fail(
				builder->report, start,
				"a second YAML document starts here; a policy is one document");
		r = read_node(builder, &event, 0, &document->root);
		if (r < 0)
			return r;
	}
	if (!document->root || document->root->kind == NODE_NULL)
		return report_fail(builder->report, MARK_START,
				   "the policy is empty; it needs at least \"version: 1\"");
	return 0;
}

int document_parse(struct report *report, const char *bytes, size_t len, struct document **ret)
{
	CLEANUP(document_freep) struct document *document = calloc(1, sizeof(*document));
	struct builder builder = { .report = report, .document = document };
	cleanup_free char *text = NULL;
	int r;

	if (!document)
		return -ENOMEM;
	if (len > POLICY_SIZE_MAX)
		return report_fail(report, MARK_START,
				   "the file is larger than the size limit of %d MiB",
				   POLICY_SIZE_MAX >> 20);
	r = source_decode(report, bytes, len, &text);
	if (r < 0)
		return r;

	if (!yaml_parser_initialize(&builder.parser))
		return -ENOMEM;
	builder.text = text;
	yaml_parser_set_input_string(&builder.parser, (const unsigned char *)text, strlen(text));
	r = read_stream(&builder);
	yaml_parser_delete(&builder.parser);
	index_clear(&builder.anchors);
	if (r < 0)
		return r;
	*ret = TAKE_PTR(document);
	return 0;
}

const struct node *document_root(const struct document *document)
{
	return document->root;
}

void document_free(struct document *document)
{
	while (document->blocks) {
		struct block *block = document->blocks;

		document->blocks = block->next;
		free(block);
	}
	free(document);
}
