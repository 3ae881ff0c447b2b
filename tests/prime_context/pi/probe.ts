// Another extension beside ours: it does for the tests what RPC has no command for.
export default function (pi: any) {
	pi.registerCommand("back", {
		async handler(text: string, ctx: any) {
			const { parentId } = ctx.sessionManager.getBranch().find((entry: any) => entry.message?.content?.[0]?.text === text);
			await ctx.navigateTree(parentId, { summarize: true });
		},
	});
	pi.registerCommand("wake", {
		handler: async (content: string) => pi.sendMessage({ customType: "timer", content, display: false }, { triggerTurn: true }),
	});
	pi.registerCommand("pose", { handler: async (text: string) => pi.sendUserMessage(text) });
	pi.on("before_provider_request", ({ payload }: any) => (process.env.TRUNCATION ? { ...payload, truncation: process.env.TRUNCATION } : undefined));
	pi.on("tool_result", ({ content }: any) =>
		content[0].text?.includes("hunter2") ? { content: [{ type: "text", text: content[0].text.replaceAll("hunter2", "[hidden]") }] } : undefined,
	);
}
