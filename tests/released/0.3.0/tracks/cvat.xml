<?xml version="1.0" encoding="utf-8"?>
<annotations>
  <version>1.1</version>
  <meta>
    <task>
      <size>24</size>
      <mode>interpolation</mode>
      <start_frame>0</start_frame>
      <stop_frame>23</stop_frame>
      <labels>
        <label><name>=balloon, rouge é</name><attributes/></label>
        <label><name>hill</name><attributes/></label>
      </labels>
      <original_size><width>256</width><height>144</height></original_size>
    </task>
  </meta>
  <track id="0" label="=balloon, rouge é" source="semi-auto">
    <box frame="2" outside="0" occluded="0" keyframe="1" xtl="37.000" ytl="68.000" xbr="58.000" ybr="95.000" z_order="0"/>
    <box frame="3" outside="0" occluded="0" keyframe="1" xtl="44.244" ytl="64.087" xbr="65.951" ybr="93.192" z_order="0"/>
    <box frame="4" outside="0" occluded="0" keyframe="1" xtl="52.508" ytl="58.285" xbr="75.184" ybr="89.213" z_order="0"/>
    <box frame="5" outside="0" occluded="0" keyframe="1" xtl="60.275" ytl="52.007" xbr="84.286" ybr="85.054" z_order="0"/>
    <box frame="6" outside="0" occluded="0" keyframe="1" xtl="68.180" ytl="45.375" xbr="93.438" ybr="80.165" z_order="0"/>
    <box frame="7" outside="0" occluded="0" keyframe="1" xtl="75.789" ytl="39.215" xbr="102.428" ybr="74.146" z_order="0"/>
    <box frame="8" outside="0" occluded="0" keyframe="1" xtl="83.000" ytl="35.000" xbr="110.000" ybr="70.000" z_order="0"/>
    <box frame="9" outside="0" occluded="0" keyframe="1" xtl="89.906" ytl="31.297" xbr="116.675" ybr="67.703" z_order="0"/>
    <box frame="10" outside="0" occluded="0" keyframe="1" xtl="97.476" ytl="28.074" xbr="122.563" ybr="65.246" z_order="0"/>
    <box frame="11" outside="0" occluded="0" keyframe="1" xtl="104.668" ytl="25.091" xbr="128.890" ybr="61.505" z_order="0"/>
    <box frame="12" outside="0" occluded="0" keyframe="1" xtl="107.829" ytl="23.597" xbr="132.051" ybr="60.011" z_order="0"/>
    <box frame="13" outside="1" occluded="0" keyframe="1" xtl="107.829" ytl="23.597" xbr="132.051" ybr="60.011" z_order="0"/>
    <box frame="17" outside="0" occluded="0" keyframe="1" xtl="165.566" ytl="42.586" xbr="185.163" ybr="83.355" z_order="0"/>
    <box frame="18" outside="0" occluded="0" keyframe="1" xtl="170.122" ytl="47.121" xbr="191.760" ybr="88.880" z_order="0"/>
    <box frame="19" outside="0" occluded="0" keyframe="1" xtl="175.150" ytl="52.169" xbr="200.315" ybr="93.615" z_order="0"/>
    <box frame="20" outside="0" occluded="0" keyframe="1" xtl="180.835" ytl="57.088" xbr="209.090" ybr="96.963" z_order="0"/>
    <box frame="21" outside="0" occluded="0" keyframe="1" xtl="189.309" ytl="61.335" xbr="217.848" ybr="100.207" z_order="0"/>
    <box frame="22" outside="0" occluded="0" keyframe="1" xtl="196.868" ytl="64.641" xbr="224.968" ybr="102.315" z_order="0"/>
    <box frame="23" outside="0" occluded="0" keyframe="1" xtl="205.607" ytl="65.566" xbr="233.427" ybr="102.580" z_order="0"/>
  </track>
  <track id="1" label="hill" source="semi-auto">
    <box frame="0" outside="0" occluded="0" keyframe="1" xtl="40.000" ytl="90.000" xbr="80.000" ybr="120.000" z_order="0"/>
    <box frame="1" outside="0" occluded="0" keyframe="1" xtl="41.453" ytl="89.502" xbr="81.291" ybr="119.392" z_order="0"/>
    <box frame="2" outside="0" occluded="0" keyframe="1" xtl="39.161" ytl="90.079" xbr="78.349" ybr="119.124" z_order="0"/>
    <box frame="3" outside="0" occluded="0" keyframe="1" xtl="38.959" ytl="90.505" xbr="77.532" ybr="119.053" z_order="0"/>
    <box frame="4" outside="0" occluded="0" keyframe="1" xtl="36.548" ytl="90.413" xbr="75.121" ybr="118.961" z_order="0"/>
    <box frame="5" outside="0" occluded="0" keyframe="1" xtl="35.959" ytl="89.936" xbr="74.532" ybr="118.483" z_order="0"/>
    <box frame="6" outside="0" occluded="0" keyframe="1" xtl="35.446" ytl="89.935" xbr="73.531" ybr="118.118" z_order="0"/>
    <box frame="7" outside="0" occluded="0" keyframe="1" xtl="34.587" ytl="89.866" xbr="72.464" ybr="117.988" z_order="0"/>
    <box frame="8" outside="0" occluded="0" keyframe="1" xtl="33.628" ytl="89.853" xbr="71.505" ybr="117.975" z_order="0"/>
    <box frame="9" outside="0" occluded="0" keyframe="1" xtl="32.728" ytl="89.967" xbr="70.268" ybr="117.963" z_order="0"/>
    <box frame="10" outside="0" occluded="0" keyframe="1" xtl="31.883" ytl="89.899" xbr="69.424" ybr="117.894" z_order="0"/>
    <box frame="11" outside="0" occluded="0" keyframe="1" xtl="30.888" ytl="89.861" xbr="68.222" ybr="117.966" z_order="0"/>
    <box frame="12" outside="0" occluded="0" keyframe="1" xtl="30.017" ytl="89.756" xbr="67.351" ybr="117.860" z_order="0"/>
    <box frame="13" outside="0" occluded="0" keyframe="1" xtl="29.043" ytl="89.737" xbr="66.377" ybr="117.842" z_order="0"/>
    <box frame="14" outside="0" occluded="0" keyframe="1" xtl="28.096" ytl="90.037" xbr="65.164" ybr="117.866" z_order="0"/>
    <box frame="15" outside="0" occluded="0" keyframe="1" xtl="27.118" ytl="89.930" xbr="64.186" ybr="117.759" z_order="0"/>
    <box frame="16" outside="0" occluded="0" keyframe="1" xtl="26.149" ytl="89.861" xbr="63.216" ybr="117.690" z_order="0"/>
    <box frame="17" outside="0" occluded="0" keyframe="1" xtl="25.149" ytl="90.039" xbr="62.005" ybr="117.771" z_order="0"/>
    <box frame="18" outside="0" occluded="0" keyframe="1" xtl="24.295" ytl="89.935" xbr="61.151" ybr="117.667" z_order="0"/>
    <box frame="19" outside="0" occluded="0" keyframe="1" xtl="23.371" ytl="89.908" xbr="60.228" ybr="117.640" z_order="0"/>
    <box frame="20" outside="0" occluded="0" keyframe="1" xtl="22.175" ytl="89.882" xbr="59.016" ybr="117.873" z_order="0"/>
    <box frame="21" outside="0" occluded="0" keyframe="1" xtl="21.275" ytl="89.815" xbr="58.116" ybr="117.806" z_order="0"/>
    <box frame="22" outside="0" occluded="0" keyframe="1" xtl="20.353" ytl="89.787" xbr="57.194" ybr="117.778" z_order="0"/>
    <box frame="23" outside="0" occluded="0" keyframe="1" xtl="19.300" ytl="89.896" xbr="55.960" ybr="117.840" z_order="0"/>
  </track>
</annotations>
